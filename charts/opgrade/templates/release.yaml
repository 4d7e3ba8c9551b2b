{{- /* The files in generated/ are the templates and CRDs of `opgrade manifests`. This file passes the values to them. */ -}}
{{- $options := dict "Namespace" .Release.Namespace "Image" .Values.image "OCM" .Values.ocm "Catalogs" .Values.catalogs }}
{{- $_ := set $options "InstanceGroups" (.Values.instanceGroups | default (list "*")) }}
{{- $_ := set $options "Files" .Files }}
{{- $_ := set $options "Template" .Template }}

{{- $documents := list (.Files.Get "generated/crd.yaml") }}
{{- if .Values.ocm }}
  {{- $documents = append $documents (.Files.Get "generated/crd-ocm.yaml") }}
{{- end }}
{{- $templates := list "controller.yaml" "permissions.yaml" }}
{{- if .Values.alerts }}
  {{- $templates = append $templates "monitoring.yaml" }}
{{- end }}
{{- range $templates }}
  {{- $documents = concat $documents (tpl ($.Files.Get (print "generated/" .)) $options | splitList "\n---\n") }}
{{- end }}

{{- range $documents }}
  {{- $object := fromYaml . }}
  {{- $_ := merge $object.metadata (dict "labels" (dict "app.kubernetes.io/name" "opgrade")) }}
  {{- /* Deleting a CRD would delete every policy, so `helm uninstall` must leave it. */}}
  {{- if eq $object.kind "CustomResourceDefinition" }}
    {{- $_ := merge $object.metadata (dict "annotations" (dict "helm.sh/resource-policy" "keep")) }}
  {{- end }}
  {{- /* The namespace holds Helm's record and opgrade's revisions, so it is not part of the release. */}}
  {{- if ne $object.kind "Namespace" }}
---
{{ toYaml $object }}
  {{- end }}
{{- end }}
