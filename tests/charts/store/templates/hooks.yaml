{{- range list "post-install" "pre-upgrade" "pre-rollback" }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $.Release.Name }}-{{ . }}
  annotations:
    helm.sh/hook: {{ . }}
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: migrate
          image: {{ $.Values.image }}
          command: [/busybox, sh, -c, 'echo "{{ . }} of {{ $.Chart.Version }} with $PASSWORD"']
          {{- include "store.env" $ | nindent 10 }}
{{- end }}
