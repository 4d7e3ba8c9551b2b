package migration_test

import (
	"testing"

	"opgrade.dev/opgrade/migration"
)

func reader(host, port string) string {
	return "{pull: {exporter: {prometheus: {host: " + host + ", port: " + port + "}}}}"
}

func TestOpenTelemetrySteps(t *testing.T) {
	in := func(section, inside string) string { return "config: {" + section + ": {" + inside + "}}" }
	health := func(inside string) string {
		return in("extensions", "health_check: null, health_check/a: {"+inside+"}")
	}
	telemetry := func(inside string) string { return in("service", "telemetry: {"+inside+"}") }
	gates := func(list string) string { return "args: {feature-gates: '" + list + "'}" }
	const expansion, localhost = "-confmap.unifyEnvVarExpansion", "-component.UseLocalHostAsDefaultHost"
	prometheus := in("receivers", "simpleprometheus/a: null")

	testSteps(t, builtIn(t, "opentelemetry"), []stepCase{
		{version: "0.2.10", name: "changes nothing", before: "args: {a: b}"},
		{version: "0.9.0", name: "beside a null exporter",
			before: in("exporters", "opencensus: null, opencensus/a: {reconnection_delay: 1s}, x: {reconnection_delay: 1s}"),
			after:  in("exporters", "opencensus: null, opencensus/a: {}, x: {reconnection_delay: 1s}")},
		{version: "0.15.0", name: "under a pinned image", before: "image: i, args: {--new-metrics: a, --legacy-metrics: b, c: d}", after: "image: i, args: {c: d}", warning: "pinned"},
		{version: "0.19.0", name: "leaves no dead reference",
			before: "config: {processors: {queued_retry: null, queued_retry/2: {}, batch: null}, service: {pipelines: {a: {processors: [queued_retry, queued_retry/2, batch]}, b: null}}}",
			after:  "config: {processors: {batch: null}, service: {pipelines: {a: {processors: [batch]}, b: null}}}"},
		{version: "0.19.0", name: "appends attributes in order",
			before: in("processors", "resource: null, resource/a: {type: t, labels: {z: '1', a: '2'}, attributes: [{key: k}]}"),
			after: in("processors", "resource: null, resource/a: {attributes: [{key: k}, {key: opencensus.type, value: t, action: upsert},"+
				"{key: a, value: '2', action: upsert}, {key: z, value: '1', action: upsert}]}")},
		{version: "0.24.0", name: "port", before: health("port: 13133"), after: health("endpoint: '0.0.0.0:13133'")},
		{version: "0.24.0", name: "keeps an endpoint", before: health("port: 1, endpoint: 'h:2'"), after: health("endpoint: 'h:2'"), warning: "dropped"},
		{version: "0.24.0", name: "overrides an endpoint", before: health("port: 1, endpoint: 'h:2'"), after: health("endpoint: '0.0.0.0:1'"), warning: "replaced", strategy: migration.Override},
		{version: "0.31.0", name: "beside a null receiver",
			before: in("receivers", "influxdb: null, influxdb/a: {metrics_schema: s, endpoint: e}"), after: in("receivers", "influxdb: null, influxdb/a: {endpoint: e}")},
		{version: "0.36.0", name: "beside a null protocol",
			before: in("receivers", "otlp: {protocols: {grpc: null, http: {tls_settings: {a: b}}}}"), after: in("receivers", "otlp: {protocols: {grpc: null, http: {tls: {a: b}}}}")},
		{version: "0.36.0", name: "adds to an exporter's tls",
			before: in("exporters", "otlp: {insecure: false, ca_file: c, tls: {a: b}}, otlp/plain: {endpoint: e}"),
			after:  in("exporters", "otlp: {tls: {a: b, insecure: false, ca_file: c}}, otlp/plain: {endpoint: e}")},
		{version: "0.38.0", name: "the prod profile is not development",
			before: "args: {--log-level: warn, --log-profile: prod, --log-format: json}, " + telemetry("logs: null"),
			after:  telemetry("logs: {level: warn, development: false, encoding: json}")},
		{version: "0.38.0", name: "logs are configured", before: "args: {--log-level: warn}, " + telemetry("logs: {encoding: json}"),
			after: telemetry("logs: {encoding: json}"), warning: "--log-level: dropped"},
		{version: "0.38.0", name: "no flags", before: "args: null, " + telemetry("")},
		{version: "0.39.0", name: "in every pipeline",
			before: "config: {receivers: {httpd: null, x: {a: 'is null'}}, processors: {memory_limiter: {ballast_size_mib: 1}}, service: {pipelines: {metrics/2: {receivers: [httpd, x]}}}}",
			after:  "config: {receivers: {apache: null, x: {a: 'is null'}}, processors: {memory_limiter: {}}, service: {pipelines: {metrics/2: {receivers: [apache, x]}}}}"},
		{version: "0.39.0", name: "the new name is taken", before: in("receivers", "httpd/a: {}, apache/a: {}"), err: "is taken"},
		{version: "0.41.0", name: "at both levels",
			before: in("receivers", "otlp: {cors_allowed_origins: [a], cors: {max_age: 1}, protocols: {http: {cors_allowed_headers: [b]}}}"),
			after:  in("receivers", "otlp: {cors: {max_age: 1, allowed_origins: [a]}, protocols: {http: {cors: {allowed_headers: [b]}}}}")},
		{version: "0.43.0", name: "flags", before: "args: {--metrics-addr: ':1', --metrics-level: basic}, config: {}", after: telemetry("metrics: {address: ':1', level: basic}")},
		{version: "0.43.0", name: "metrics are configured", before: "args: {--metrics-addr: ':1'}, " + telemetry("metrics: {level: none}"),
			after: telemetry("metrics: {level: none}"), warning: "dropped"},
		{version: "0.56.0", name: "floor", before: "autoscaler: {maxReplicas: 3}", after: "autoscaler: {minReplicas: 1, maxReplicas: 3}"},
		{version: "0.56.0", name: "own floor", before: "autoscaler: {minReplicas: 2, maxReplicas: 3}", strategy: migration.Override},
		{version: "0.56.0", name: "no ceiling", before: "autoscaler: null"},
		{version: "0.57.2", name: "integer port", before: health("endpoint: localhost, port: 4444"), after: health("endpoint: 'localhost:4444'")},
		{version: "0.57.2", name: "no endpoint", before: health("port: '4444'"), after: health("endpoint: '0.0.0.0:4444'")},
		{version: "0.61.0", name: "refuses", before: in("receivers", "jaeger/a: {remote_sampling: null}"), err: "receivers.jaeger/a: remote_sampling is gone"},
		{version: "0.61.0", name: "accepts", before: in("receivers", "jaeger: null, x: {remote_sampling: {}}")},
		{version: "0.104.0", name: "both gates", before: prometheus, after: gates(expansion+","+localhost) + ", " + prometheus, warning: "localhost"},
		{version: "0.104.0", name: "no prometheus", before: gates("+a"), after: gates("+a," + localhost), warning: "localhost"},
		{version: "0.104.0", name: "the user's choice", before: gates("+confmap.unifyEnvVarExpansion,+component.UseLocalHostAsDefaultHost") + ", " + prometheus, warning: "localhost"},
		{version: "0.105.0", name: "after the receiver went", before: gates("+a," + expansion), after: gates("+a")},
		{version: "0.110.0", name: "the last gate", before: "mode: sidecar, " + gates(localhost), after: "mode: sidecar"},
		{version: "0.111.0", name: "no configuration", before: "config: null"},
		{version: "0.111.0", name: "default", before: "config: {}", after: telemetry("metrics: {address: '0.0.0.0:8888'}")},
		{version: "0.111.0", name: "a variable for the port", before: telemetry("metrics: {address: 'h:${env:P}'}")},
		{version: "0.111.0", name: "readers", before: telemetry("metrics: {readers: [{periodic: {}}]}")},
		{version: "0.122.0", name: "beside another reader", before: telemetry("metrics: {address: '[::]:9', readers: [{periodic: {}}]}"),
			after: telemetry("metrics: {readers: [{periodic: {}}, " + reader("'[::]'", "9") + "]}")},
		{version: "0.122.0", name: "never two readers on a port", before: telemetry("metrics: {address: 'a:9', readers: [" + reader("b", "9") + "]}"),
			after: telemetry("metrics: {readers: [" + reader("b", "9") + "]}")},
		{version: "0.122.0", name: "variables", before: telemetry("metrics: {address: '${env:IP}:${env:P}'}"),
			after: telemetry("metrics: {readers: [" + reader("'${env:IP}'", "'${env:P}'") + "]}")},
		{version: "0.122.0", name: "no port", before: telemetry("metrics: {address: '${env:IP}'}"),
			after: telemetry("metrics: {readers: [" + reader("'${env:IP}'", "8888") + "]}"), warning: "taken for a host"},
	})
}

func TestOpenTelemetryChainFromEveryVersion(t *testing.T) {
	testChain(t, builtIn(t, "opentelemetry"), `
		args: {--new-metrics: "true", --log-level: debug, --metrics-addr: "10.0.0.1:9090", feature-gates: +own},
		autoscaler: {maxReplicas: 4},
		config: {
		  receivers: {httpd: null, prometheus: {}, influxdb: {metrics_schema: s}, otlp: {protocols: {http: {tls_settings: {a: b}, cors_allowed_origins: [o]}}}},
		  processors: {queued_retry: null, memory_limiter: {ballast_size_mib: 1}, resource: {type: t}},
		  exporters: {opencensus: {reconnection_delay: 1s}, otlp: {insecure: true}},
		  extensions: {health_check: {port: 13133}},
		  service: {pipelines: {metrics: {receivers: [httpd, otlp], processors: [queued_retry, resource]}}}}`, `
		args: {feature-gates: +own},
		autoscaler: {minReplicas: 1, maxReplicas: 4},
		config: {
		  receivers: {apache: null, prometheus: {}, influxdb: {}, otlp: {protocols: {http: {tls: {a: b}, cors: {allowed_origins: [o]}}}}},
		  processors: {memory_limiter: {}, resource: {attributes: [{key: opencensus.type, value: t, action: upsert}]}},
		  exporters: {opencensus: {}, otlp: {tls: {insecure: true}}},
		  extensions: {health_check: {endpoint: "0.0.0.0:13133"}},
		  service: {
		    pipelines: {metrics: {receivers: [apache, otlp], processors: [resource]}},
		    telemetry: {logs: {level: debug}, metrics: {readers: [`+reader("10.0.0.1", "9090")+`]}}}}`)
}
