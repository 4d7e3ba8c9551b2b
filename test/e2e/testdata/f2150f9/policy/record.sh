#!/usr/bin/env bash
# This script made the other files in its folder. It documents them, and no test runs it.
#
# It needs the opgrade of commit f2150f9 on the PATH, and a cluster that holds nothing else.
set -euo pipefail
cd "$(dirname "$0")"

bundle() {
  local csv="{apiVersion: operators.coreos.com/v1alpha1, kind: ClusterServiceVersion, metadata: {name: gear.v$1},
    spec: {version: $1, installModes: [{type: AllNamespaces, supported: true}], install: {strategy: deployment, spec:
    {deployments: [{name: gear, spec: {selector: {matchLabels: {app: gear}}, template: {metadata: {labels: {app: gear}},
    spec: {containers: [{name: manager, image: 'example.com/gear:$1'}]}}}}]}}}}"
  cat <<END
---
schema: olm.bundle
package: gear
name: gear.v$1
properties:
- {type: olm.package, value: {packageName: gear, version: $1}}
- {type: olm.bundle.object, value: {data: $(printf -- '---\n%s' "$csv" | base64 -w0)}}
END
}
cat >catalog.yaml <<END
schema: olm.package
name: gear
defaultChannel: stable
---
schema: olm.channel
package: gear
name: stable
entries: [{name: gear.v1.0.0}, {name: gear.v1.1.0, replaces: gear.v1.0.0}, {name: gear.v2.0.0, replaces: gear.v1.1.0}]
$(bundle 1.0.0; bundle 1.1.0; bundle 2.0.0)
END

# Revision 1 is made by hand, and remembers a mirror.
og() { opgrade --state-namespace gear-state "$@"; }
kubectl create namespace gear-state
kubectl create namespace gear-system
opgrade manifests | awk '/^---/ {n++} n == 1' | kubectl apply --server-side -f -
og apply gear --catalog catalog.yaml --version 1.0.0 -n gear-system --registry example.com=mirror.example.com --yes

python3 -m http.server --bind 127.0.0.1 18093 &
server=$!
opgrade --state-namespace gear-state controller --leader-elect=false &
controller=$!
trap 'kill $server $controller' EXIT
kubectl create -f - <<END
apiVersion: opgrade.dev/v1alpha1
kind: OperatorPolicy
metadata: {name: gear, namespace: gear-state}
spec:
  remediationAction: enforce
  complianceType: musthave
  subscription: {name: gear, namespace: gear-system}
  upgradeApproval: None
  catalog: {url: "http://127.0.0.1:18093/catalog.yaml"}
END
offered() { kubectl -n gear-state wait operatorpolicy/gear --for=jsonpath='{.status.pending.csv}'="$1" --timeout 2m; }

# The controller makes revision 2 after an approval, and then 2.0.0 waits for the next one.
offered gear.v1.1.0
og approve gear-system/gear --to gear.v1.1.0 --yes
offered gear.v2.0.0

save() { kubectl get "${@:2}" -o yaml --show-managed-fields >"$1"; }
save namespaces.yaml namespace/gear-{state,system}
save objects.yaml deployments -n gear-system
save state.yaml secrets -n gear-state -l opgrade.dev/revision
kubectl -n gear-state get operatorpolicy/gear -o yaml >policy.yaml
