{{- define "store.env" -}}
env:
  - name: PASSWORD
    valueFrom:
      secretKeyRef: {name: {{ .Release.Name }}, key: password}
{{- end }}
