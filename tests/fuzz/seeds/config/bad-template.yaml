rules:
	multi-replica: {{ .Values.mode }}
