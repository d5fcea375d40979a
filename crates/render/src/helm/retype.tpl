{{- /* Gives the entry `key` of the map `holder`, and what it holds, the types that `marks` names. */}}
{{- define "tidewright.retype" }}
  {{- $value := index .holder .key }}
  {{- if kindIs "string" .marks }}
    {{- $text := substr 6 -1 .marks }}
    {{- /* A parent's global may have taken the place of the marked value. */}}
    {{- if and (hasPrefix "int64:" .marks) (kindIs "float64" $value) (eq $value (float64 $text)) }}
      {{- $_ := set .holder .key (int64 $text) }}
    {{- else if and (hasPrefix "bytes:" .marks) (kindIs "string" $value) (eq $value $text) }}
      {{- $_ := set .holder .key (b64dec $text) }}
    {{- end }}
  {{- else if kindIs "map" $value }}
    {{- range $key, $marks := .marks }}
      {{- template "tidewright.retype" (dict "holder" $value "key" $key "marks" $marks) }}
    {{- end }}
  {{- else if kindIs "slice" $value }}
    {{- range $key, $marks := .marks }}
      {{- $index := atoi $key }}
      {{- if lt $index (len $value) }}
        {{- $box := dict "item" (index $value $index) }}
        {{- template "tidewright.retype" (dict "holder" $box "key" "item" "marks" $marks) }}
        {{- $value = concat (slice $value 0 $index) (list $box.item) (slice $value (add1 $index)) }}
      {{- end }}
    {{- end }}
    {{- $_ := set .holder .key $value }}
  {{- end }}
{{- end }}

{{- /* Each subchart has a copy of the globals of all charts above it. */}}
{{- define "tidewright.retypeGlobals" }}
  {{- $globals := append .globals (get .marks "global" | default dict) }}
  {{- range $name, $subchart := .chart.Subcharts }}
    {{- range $globals }}
      {{- template "tidewright.retype" (dict "holder" $subchart.Values "key" "global" "marks" .) }}
    {{- end }}
    {{- $marks := get $.marks $name | default dict }}
    {{- template "tidewright.retypeGlobals" (dict "chart" $subchart "marks" $marks "globals" $globals) }}
  {{- end }}
{{- end }}

{{- template "tidewright.retype" (dict "holder" . "key" "Values" "marks" $marks) }}
{{- template "tidewright.retypeGlobals" (dict "chart" . "marks" $marks "globals" list) }}
