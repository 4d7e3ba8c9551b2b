#!/usr/bin/env bash
# This script made the other files in its folder. It documents them, and no test runs it.
#
# It needs the opgrade of commit f2150f9 on the PATH. Run `opgrade demo --keep` with that program, paste the two lines
# that the demo prints into another terminal, and run the script there.
set -euo pipefail
out=$(dirname "$0")

# Remove what the demo installed.
kubectl -n opgrade-system delete operatorpolicy/widget
opgrade uninstall widget --delete-crds --yes --backup-dir discarded
kubectl delete namespace widget-system shop

# Revision 1 is an install. Widgets and two edits follow it. The Widget "pinned" has no version and is never migrated.
opgrade apply widget widget-1.0.0.yaml --yes
kubectl apply --server-side --field-manager=script -f widgets.yaml -f - <<END
apiVersion: example.opgrade.dev/v1
kind: Widget
metadata: {name: pinned, namespace: shop}
spec: {upgradeStrategy: None}
END
kubectl -n widget-system set resources deployment/widget-operator --requests=memory=256Mi
kubectl -n widget-system scale deployment/widget-operator --replicas=2

# Revision 2 is a plain upgrade, revision 3 renames spec.colour by rules, and revision 4 fails.
opgrade apply widget widget-1.1.0.yaml --yes
opgrade apply widget widget-2.0.1.yaml --yes --backup-dir discarded
sed 's|widget/operator:2.0.0|widget/operator-broken:2.0.0|; s/2\.0\.0/2.1.0/' widget-2.0.0.yaml >broken-2.1.0.yaml
opgrade apply widget broken-2.1.0.yaml --yes --timeout 5s && exit 1

# Revision 5 drops spec.size. The loss is accepted, so the values are only in the backup.
sed '/^ *size:$/,/minimum: 1/d; /name: Size/d; s/2\.0\.0/3.0.0/' widget-2.0.0.yaml >widget-3.0.0.yaml
opgrade apply widget widget-3.0.0.yaml --yes --accept data-loss --backup-dir kept
cp kept/*.yaml "$out/backup.yaml"

# The installation "cog" comes from two bundles. It remembers a mirror and the namespace that it watches.
for version in 1.0.0 1.1.0; do
  mkdir -p cog-$version/{manifests,metadata}
  cat >cog-$version/metadata/annotations.yaml <<END
annotations:
  operators.operatorframework.io.bundle.mediatype.v1: registry+v1
  operators.operatorframework.io.bundle.package.v1: cog
END
  cat >cog-$version/manifests/csv.yaml <<END
apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata: {name: cog.v$version}
spec:
  version: $version
  installModes: [{type: AllNamespaces, supported: true}, {type: SingleNamespace, supported: true}]
  install:
    strategy: deployment
    spec:
      permissions: [{serviceAccountName: cog, rules: [{apiGroups: [""], resources: [configmaps], verbs: [get]}]}]
      deployments:
      - name: cog-operator
        spec:
          selector: {matchLabels: {app: cog}}
          template:
            metadata: {labels: {app: cog}}
            spec:
              serviceAccountName: cog
              containers: [{name: manager, image: "example.com/cog:$version"}]
END
done
kubectl create namespace cog-system
opgrade apply cog cog-1.0.0 -n cog-system --watch-namespace shop --registry example.com=mirror.example.com --yes
opgrade apply cog cog-1.1.0 --yes

save() { kubectl get "${@:2}" -o yaml --show-managed-fields >"$out/$1"; }
save definitions.yaml namespace/{opgrade-system,widget-system,cog-system,shop} crd/widgets.example.opgrade.dev
save objects.yaml serviceaccounts,clusterroles,clusterrolebindings,roles,rolebindings,configmaps,services,deployments \
  --all-namespaces -l 'opgrade.dev/installation in (widget, cog)'
save instances.yaml widgets --all-namespaces
save state.yaml secrets -n opgrade-system -l opgrade.dev/revision
