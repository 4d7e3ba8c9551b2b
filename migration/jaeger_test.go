package migration_test

import (
	"testing"

	"opgrade.dev/opgrade/migration"
)

func TestJaegerSteps(t *testing.T) {
	in := func(component, flags string) string { return component + ": {options: {" + flags + "}}" }
	testSteps(t, builtIn(t, "jaeger"), []stepCase{
		{version: "1.15.0", name: "every flag",
			before: in("allInOne", "collector.grpc.tls.client.ca: a, collector.host-port: b, discovery: {conn-check-timeout: c, min-peers: 1},"+
				"health-check-http-port: 2, cassandra.enable-dependencies-v2: true, cassandra-archive: {enable-dependencies-v2: true}"),
			after: in("allInOne", "collector.grpc.tls.client-ca: a, reporter.tchannel.host-port: b, reporter.tchannel.discovery.conn-check-timeout: c,"+
				"reporter.tchannel.discovery.min-peers: 1, admin-http-port: 2")},
		{version: "1.15.0", name: "the new flag wins", before: in("query", "health-check-http-port: 1, admin-http-port: 2"), after: in("query", "admin-http-port: 2"), warning: "dropped"},
		{version: "1.15.0", name: "not the proxy's flags", before: in("ingress", "health-check-http-port: 1")},
		{version: "1.17.0", name: "nested", before: in("storage", "es: {tls: true, shards: 4}"), after: in("storage", "es: {tls.enabled: true, shards: 4}")},
		{version: "1.17.0", name: "a group is no switch", before: in("storage", "es: {tls: {ca: c}}")},
		{version: "1.17.0", name: "kafka", before: in("collector", "kafka.producer.authentication: tls"), after: in("collector", "kafka.producer.authentication: tls, kafka.producer.tls.enabled: 'true'")},
		{version: "1.17.0", name: "an explicit false", before: in("ingester", "kafka.consumer.authentication: tls, kafka.consumer.tls.enabled: false")},
		{version: "1.17.0", name: "an explicit false under Override", before: in("ingester", "kafka.consumer.authentication: tls, kafka.consumer.tls.enabled: false"),
			after: in("ingester", "kafka.consumer.authentication: tls, kafka.consumer.tls.enabled: 'true'"), strategy: migration.Override},
		{version: "1.18.0", name: "ports",
			before: in("collector", "collector.port: 1, collector.http-port: '2', collector.grpc-port: ':3', collector.zipkin.http-port: 4, admin-http-port: 5"),
			after: in("collector", "collector.tchan-server.host-port: ':1', collector.http-server.host-port: ':2', collector.grpc-server.host-port: ':3',"+
				"collector.zipkin.host-port: ':4', admin.http.host-port: ':5'")},
		{version: "1.18.0", name: "an empty port stays empty", before: in("collector", "collector.port: ''"), after: in("collector", "collector.tchan-server.host-port: ''")},
		{version: "1.18.0", name: "agent", before: in("agent", "reporter: {tchannel: {host-port: a, report-timeout: b}, type: grpc}"), after: in("agent", "reporter: {type: grpc}")},
		{version: "1.20.0", name: "both stores", before: in("storage", "es.max-num-spans: 1, es-archive.max-num-spans: 2"), after: in("storage", "es.max-doc-count: 1, es-archive.max-doc-count: 2")},
		{version: "1.22.0", name: "tags", before: in("agent", "jaeger.tags: a") + "," + in("allInOne", "jaeger.tags: b"), after: in("agent", "agent.tags: a") + "," + in("allInOne", "collector.tags: b")},
		{version: "1.22.0", name: "query", before: in("query", "query.host-port: 'h:1', downsampling.hashsalt: s"), after: in("query", "query.grpc-server.host-port: 'h:1', query.http-server.host-port: 'h:1'")},
		{version: "1.22.0", name: "the ingester does not verify", before: in("ingester", "cassandra.tls.verify-host: false"), after: in("ingester", "cassandra.tls.skip-host-verify: 'true'")},
		{version: "1.22.0", name: "storage verifies", before: in("storage", "cassandra.tls.verify-host: 'True'"), after: in("storage", "")},
		{version: "1.22.0", name: "verify-host elsewhere", before: in("query", "cassandra.tls.verify-host: false"), warning: "its opposite"},
		{version: "1.28.0", name: "placeholder", before: "strategy: allInOne", after: "strategy: allInOne, ingress: {openshift: {sar: ' '}}"},
		{version: "1.28.0", name: "an access review is never switched off", before: "ingress: {openshift: {sar: own}}", strategy: migration.Override},
	})
}

func TestJaegerChainFromEveryVersion(t *testing.T) {
	testChain(t, builtIn(t, "jaeger"), `
		collector: {options: {health-check-http-port: 14269, jaeger.tags: a=b}},
		agent: {options: {collector.host-port: "c:14267", log-level: info}},
		query: {options: {query: {port: 16686, base-path: /j}}},
		storage: {options: {es: {tls: true, max-num-spans: 5}}}`, `
		collector: {options: {admin.http.host-port: ":14269", collector.tags: a=b}},
		agent: {options: {log-level: info}},
		query: {options: {query: {grpc-server.host-port: ":16686", http-server.host-port: ":16686", base-path: /j}}},
		storage: {options: {es: {tls.enabled: true, max-doc-count: 5}}},
		ingress: {openshift: {sar: " "}}`)
}
