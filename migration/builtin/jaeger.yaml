# The upgrade steps of the Jaeger operator. Versions are Jaeger's, as in status.version.
# The operator's step for 1.31.0 deletes an Elasticsearch cluster, and is not among them.
format: 1
group: jaegertracing.io
kind: Jaeger
embedded:
  spec.*.options: flags
images: [spec.allInOne.image, spec.collector.image, spec.query.image, spec.agent.image, spec.ingester.image]
steps:
  - version: 1.15.0
    name: rename and drop deprecated flags
    do:
      - forEach: &components
          - spec.allInOne.options
          - spec.collector.options
          - spec.query.options
          - spec.agent.options
          - spec.ingester.options
          - spec.storage.options
        as: flags
        do:
          - move: $flags["collector.grpc.tls.client.ca"]
            to: $flags["collector.grpc.tls.client-ca"]
          - move: $flags["collector.host-port"]
            to: $flags["reporter.tchannel.host-port"]
          - move: $flags["discovery.conn-check-timeout"]
            to: $flags["reporter.tchannel.discovery.conn-check-timeout"]
          - move: $flags["discovery.min-peers"]
            to: $flags["reporter.tchannel.discovery.min-peers"]
          - move: $flags.health-check-http-port
            to: $flags.admin-http-port
          - remove:
              - $flags["cassandra.enable-dependencies-v2"]
              - $flags["cassandra-archive.enable-dependencies-v2"]

  - version: 1.17.0
    name: switch TLS on with tls.enabled
    do:
      - forEach: *components
        as: flags
        do:
          - forEach:
              - $flags["collector.grpc.tls"]
              - $flags["reporter.grpc.tls"]
              - $flags["es.tls"]
              - $flags["es-archive.tls"]
              - $flags["cassandra.tls"]
              - $flags["cassandra-archive.tls"]
              - $flags["kafka.consumer.tls"]
              - $flags["kafka.producer.tls"]
            as: tls
            do:
              - move: $tls
                to: $flags[tlsKey + '.enabled']
      - forEach: [spec.collector.options, spec.ingester.options, spec.storage.options]
        as: flags
        do:
          - forEach:
              - $flags["kafka.consumer.authentication"]
              - $flags["kafka.producer.authentication"]
            as: method
            when: method == 'tls'
            do:
              - set: $flags[methodKey.replace('authentication', 'tls.enabled')]
                value: "true"
                onConflict: strategy

  - version: 1.18.0
    name: turn the collector's ports into host-ports and drop the agent's TChannel flags
    do:
      - move: spec.collector.options["collector.port"]
        to: spec.collector.options["collector.tchan-server.host-port"]
        expr: &hostPort "value == '' || string(value).contains(':') ? string(value) : ':' + string(value)"
      - move: spec.collector.options["collector.http-port"]
        to: spec.collector.options["collector.http-server.host-port"]
        expr: *hostPort
      - move: spec.collector.options["collector.grpc-port"]
        to: spec.collector.options["collector.grpc-server.host-port"]
        expr: *hostPort
      - move: spec.collector.options["collector.zipkin.http-port"]
        to: spec.collector.options["collector.zipkin.host-port"]
        expr: *hostPort
      - move: spec.collector.options.admin-http-port
        to: spec.collector.options["admin.http.host-port"]
        expr: *hostPort
      - remove:
          - spec.agent.options["collector.host-port"]
          - spec.agent.options["reporter.tchannel.discovery.conn-check-timeout"]
          - spec.agent.options["reporter.tchannel.discovery.min-peers"]
          - spec.agent.options["reporter.tchannel.host-port"]
          - spec.agent.options["reporter.tchannel.report-timeout"]

  - version: 1.20.0
    name: rename max-num-spans to max-doc-count
    do:
      - forEach: *components
        as: flags
        do:
          - move: $flags["es.max-num-spans"]
            to: $flags["es.max-doc-count"]
          - move: $flags["es-archive.max-num-spans"]
            to: $flags["es-archive.max-doc-count"]

  - version: 1.22.0
    name: split the query port, rename jaeger.tags and invert verify-host
    do:
      - forEach: [spec.allInOne.options, spec.collector.options]
        as: flags
        do:
          - move: $flags["jaeger.tags"]
            to: $flags["collector.tags"]
      - move: spec.agent.options["jaeger.tags"]
        to: spec.agent.options["agent.tags"]
      - forEach: spec.query.options
        as: flags
        do:
          - when: "'query.port' in flags || flags[?'query.host-port'].orValue('') != ''"
            do:
              - set: $flags["query.grpc-server.host-port"]
                expr: &queryAddress "'query.port' in flags ? ':' + string(flags['query.port']) : flags['query.host-port']"
                onConflict: strategy
              - set: $flags["query.http-server.host-port"]
                expr: *queryAddress
                onConflict: strategy
          - remove:
              - $flags["query.port"]
              - $flags["query.host-port"]
              - $flags["downsampling.hashsalt"]
              - $flags["downsampling.ratio"]
      - forEach: [spec.collector.options, spec.ingester.options, spec.storage.options]
        as: flags
        when: "'cassandra.tls.verify-host' in flags"
        do:
          - set: $flags["cassandra.tls.skip-host-verify"]
            value: "true"
            onConflict: strategy
            when: "!(string(flags['cassandra.tls.verify-host']).lowerAscii() in ['1', 't', 'true'])"
          - remove: $flags["cassandra.tls.verify-host"]
      - forEach: [spec.allInOne.options, spec.query.options]
        as: flags
        do:
          - check: "!('cassandra.tls.verify-host' in flags)"
            severity: warn
            message: cassandra.tls.verify-host is gone; replace it with its opposite, cassandra.tls.skip-host-verify

  - version: 1.28.0
    name: keep the OpenShift access review switched off
    do:
      # One space keeps an old instance off the new default. A review that the user set is never replaced.
      - {set: spec.ingress.openshift.sar, value: " ", onConflict: keep}
