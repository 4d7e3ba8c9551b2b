# The upgrade steps of the OpenTelemetry operator. Versions are the collector's, as in status.version.
format: 1
group: opentelemetry.io
kind: OpenTelemetryCollector
embedded:
  spec.config: yaml # A string in v1alpha1, and structured in v1beta1.
steps:
  - version: 0.2.10
    name: start of the history

  - version: 0.9.0
    name: drop reconnection_delay from opencensus exporters
    do:
      - remove: spec.config.exporters.opencensus*.reconnection_delay

  - version: 0.15.0
    name: drop the metrics switches
    when: >-
      ['--new-metrics', '--legacy-metrics'].exists(flag, spec.?args[?flag].hasValue())
    do:
      - remove: [spec.args.--new-metrics, spec.args.--legacy-metrics]
      - &dropEmptyArgs
        remove: spec.args
        when: spec.args == {}

  - version: 0.19.0
    name: drop queued_retry and turn resource labels into attributes
    do:
      - remove: spec.config.processors.queued_retry*
      - forEach: spec.config.service.pipelines.*.processors[*]
        as: processor
        when: type(processor) == string && processor.startsWith('queued_retry')
        do:
          - remove: $processor
      - forEach: spec.config.processors.resource*
        as: processor
        when: has(processor.type) || has(processor.labels)
        do:
          - set: $processor.attributes
            expr: >-
              (value == null ? [] : value)
              + (processor.?type.orValue(null) == null ? [] :
                  [{'key': 'opencensus.type', 'value': processor.type, 'action': 'upsert'}])
              + (processor.?labels.orValue(null) == null ? [] :
                  processor.labels.map(k, string(k)).sort().map(k,
                    {'key': k, 'value': processor.labels[k], 'action': 'upsert'}))
          - remove: [$processor.type, $processor.labels]

  - version: 0.24.0
    name: turn the health check's port into an endpoint
    do: &healthPort
      - forEach: spec.config.extensions.health_check*
        as: health
        when: has(health.port)
        do:
          # An endpoint that is only a host is no rival for the port: the two belong together.
          - when: >-
              health.port != null && type(health.?endpoint.orValue(null)) == string
              && !health.endpoint.matches(r':(\d+|\$\{[^}]*\})$')
            do:
              - set: $health.endpoint
                expr: "(value == '' ? '0.0.0.0' : value) + ':' + string(health.port)"
              - remove: $health.port
          - remove: $health.port
            when: has(health.port) && health.port == null
          - move: $health.port
            to: $health.endpoint
            expr: "'0.0.0.0:' + string(value)"

  - version: 0.31.0
    name: drop metrics_schema from influxdb receivers
    do:
      - remove: spec.config.receivers.influxdb*.metrics_schema*

  - version: 0.36.0
    name: group the TLS settings of otlp receivers and exporters
    do:
      - forEach:
          - spec.config.receivers.otlp*.protocols.grpc
          - spec.config.receivers.otlp*.protocols.http
        as: protocol
        do:
          - {move: $protocol.tls_settings, to: $protocol.tls}
      - forEach: spec.config.exporters.otlp*
        as: exporter
        do:
          - forEach:
              - $exporter.ca_file
              - $exporter.cert_file
              - $exporter.key_file
              - $exporter.min_version
              - $exporter.max_version
              - $exporter.insecure
              - $exporter.insecure_skip_verify
              - $exporter.server_name_override
            as: setting
            do:
              - move: $setting
                to: $exporter.tls[settingKey]

  - version: 0.38.0
    name: move the logging flags into the configuration
    when: >-
      ['--log-level', '--log-profile', '--log-format'].exists(flag, spec.?args[?flag].hasValue())
    do:
      - when: strategy == 'Override' || spec.?config.?service.?telemetry.?logs.orValue(null) in [null, {}]
        do:
          - {move: spec.args.--log-level, to: spec.config.service.telemetry.logs.level}
          - {move: spec.args.--log-format, to: spec.config.service.telemetry.logs.encoding}
          - move: spec.args.--log-profile
            to: spec.config.service.telemetry.logs.development
            expr: string(value).lowerAscii().startsWith('dev')
      - forEach: [spec.args.--log-level, spec.args.--log-profile, spec.args.--log-format]
        as: flag
        do:
          - {check: "false", severity: warn, message: "dropped, because service.telemetry.logs is already set"}
          - remove: $flag
      - *dropEmptyArgs

  - version: 0.39.0
    name: drop ballast_size_mib and rename httpd receivers to apache
    do:
      - remove: spec.config.processors.memory_limiter*.ballast_size_mib
      - forEach: spec.config.receivers.httpd*
        as: receiver
        do:
          - check: "!(receiverKey.replace('httpd', 'apache', 1) in spec.config.receivers)"
            message: its new name, with apache for httpd, is taken; rename one of the two receivers
          - move: $receiver
            to: spec.config.receivers[receiverKey.replace('httpd', 'apache', 1)]
      - forEach: spec.config.service.pipelines.*.receivers[*]
        as: receiver
        when: type(receiver) == string && receiver.startsWith('httpd')
        do:
          - set: $receiver
            expr: value.replace('httpd', 'apache', 1)

  - version: 0.41.0
    name: group the CORS settings of otlp receivers
    do:
      - forEach: [spec.config.receivers.otlp*, spec.config.receivers.otlp*.protocols.http]
        as: server
        do:
          - {move: $server.cors_allowed_origins, to: $server.cors.allowed_origins}
          - {move: $server.cors_allowed_headers, to: $server.cors.allowed_headers}

  - version: 0.43.0
    name: move the metrics flags into the configuration
    when: >-
      ['--metrics-addr', '--metrics-level'].exists(flag, spec.?args[?flag].hasValue())
    do:
      - when: strategy == 'Override' || spec.?config.?service.?telemetry.?metrics.orValue(null) in [null, {}]
        do:
          - {move: spec.args.--metrics-addr, to: spec.config.service.telemetry.metrics.address}
          - {move: spec.args.--metrics-level, to: spec.config.service.telemetry.metrics.level}
      - forEach: [spec.args.--metrics-addr, spec.args.--metrics-level]
        as: flag
        do:
          - {check: "false", severity: warn, message: "dropped, because service.telemetry.metrics is already set"}
          - remove: $flag
      - *dropEmptyArgs

  # The operator also points existing autoscalers at the instance, which needs a cluster.
  - version: 0.56.0
    name: give the autoscaler a floor
    when: spec.?autoscaler.?maxReplicas.orValue(null) != null
    do:
      - {set: spec.autoscaler.minReplicas, value: 1, onConflict: keep}

  - version: 0.57.2
    name: join the health check's port to its endpoint
    do: *healthPort

  - version: 0.61.0
    name: refuse remote_sampling in jaeger receivers
    do:
      - forEach: spec.config.receivers.jaeger*
        as: receiver
        do:
          - check: "!has(receiver.remote_sampling)"
            message: >-
              remote_sampling is gone from this receiver; configure the jaegerremotesampling extension
              on another port instead

  - version: 0.104.0
    name: keep the old expansion of variables for prometheus receivers
    when: >-
      spec.?config.?receivers.orValue(null) != null
      && spec.config.receivers.exists(name, name.contains('prometheus'))
    do:
      - set: spec.args.feature-gates
        expr: >-
          value in [null, ''] ? '-confmap.unifyEnvVarExpansion' :
          value.contains('confmap.unifyEnvVarExpansion') ? value : value + ',-confmap.unifyEnvVarExpansion'

  - version: 0.104.0
    name: keep listening on all addresses
    do:
      - set: spec.args.feature-gates
        expr: >-
          value in [null, ''] ? '-component.UseLocalHostAsDefaultHost' :
          value.contains('component.UseLocalHostAsDefaultHost') ? value : value + ',-component.UseLocalHostAsDefaultHost'
      - check: "false"
        severity: warn
        message: from 0.104.0 a receiver without an endpoint listens on localhost, not 0.0.0.0; give each one an endpoint

  - version: 0.105.0
    name: withdraw the gate for the expansion of variables
    when: string(spec.?args[?'feature-gates'].orValue('')).contains('-confmap.unifyEnvVarExpansion')
    do:
      - set: spec.args.feature-gates
        expr: value.split(',').filter(gate, gate.trim() != '-confmap.unifyEnvVarExpansion').join(',')
      - &dropEmptyGates
        remove: spec.args.feature-gates
        when: spec.args['feature-gates'] == ''
      - *dropEmptyArgs

  - version: 0.110.0
    name: withdraw the gate for listening on all addresses
    when: string(spec.?args[?'feature-gates'].orValue('')).contains('-component.UseLocalHostAsDefaultHost')
    do:
      - set: spec.args.feature-gates
        expr: value.split(',').filter(gate, gate.trim() != '-component.UseLocalHostAsDefaultHost').join(',')
      - *dropEmptyGates
      - *dropEmptyArgs

  - version: 0.111.0
    name: write down the old address of the collector's own metrics
    when: >-
      spec.?config.orValue(null) != null
      && spec.config.?service.?telemetry.?metrics.?readers.orValue(null) in [null, []]
      && spec.config.?service.?telemetry.?metrics.?address.orValue(null) in [null, '']
    do:
      - {set: spec.config.service.telemetry.metrics.address, value: "0.0.0.0:8888"}

  - version: 0.122.0
    name: turn the metrics address into a prometheus reader
    do:
      - forEach: spec.config.service.telemetry.metrics
        as: metrics
        when: has(metrics.address)
        do:
          - when: "!(metrics.address in [null, ''])"
            do:
              - check: "!metrics.address.matches(r'^\\$\\{[^}]*\\}$')"
                severity: warn
                message: the address is a single variable, which is taken for a host; check the new reader's host and port
              # Two readers on one port would stop the collector from starting, whatever their hosts.
              - set: $metrics.readers
                expr: >-
                  cel.bind(readers, value == null ? [] : value,
                  cel.bind(written, regex.extract(metrics.address, r':(\d+|\$\{[^}]*\})$').orValue('8888'),
                  readers.exists(r, string(r.?pull.?exporter.?prometheus.?port.orValue('')) == written) ? readers :
                  readers + [{'pull': {'exporter': {'prometheus': {
                    'host': regex.replace(metrics.address, r':(\d+|\$\{[^}]*\})$', ''),
                    'port': written.startsWith('$') ? dyn(written) : dyn(int(written))}}}}]))
          - remove: $metrics.address
