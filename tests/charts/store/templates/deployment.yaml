apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: &labels
      app: {{ .Release.Name }}
      app.kubernetes.io/managed-by: {{ .Release.Service }}
  template:
    metadata:
      labels: *labels
      annotations:
        checksum/secret: {{ include (print $.Template.BasePath "/secret.yaml") . | sha256sum }}
    spec:
      terminationGracePeriodSeconds: 0
      containers:
        - name: store
          image: {{ .Values.image }}
          command: [/busybox, sh, -c, 'echo "serves {{ .Chart.Version }} with $PASSWORD"; exec /busybox sleep 3600']
          {{- include "store.env" . | nindent 10 }}
