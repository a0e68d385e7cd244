openapi: 3.0.3
info:
  title: sliceward's read API
  version: v1
  description: >-
    Served on the TLS listener. Send a Kubernetes bearer token whose user may `get` the path as a
    non-resource URL. That right shows every namespace's workloads.
security:
  - token: []
paths:
  /v1/workloads:
    get:
      summary: Workloads, most wasted money first.
      description: Each page is cut from the advice of that moment, so an item can move between pages.
      parameters:
        - $ref: "#/components/parameters/gpu"
        - $ref: "#/components/parameters/namespace"
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
        - {name: continue, in: query, description: From the page before., schema: {type: string}}
      responses:
        "200":
          description: One page.
          content:
            application/json:
              schema:
                type: object
                required: [items, total]
                properties:
                  total: {type: integer}
                  continue: {type: string, description: Absent on the last page.}
                  items:
                    type: array
                    items:
                      type: object
                      required: [namespace, kind, name, gpu]
                      properties:
                        namespace: {type: string}
                        kind: {type: string}
                        name: {type: string}
                        gpu: {type: object, description: A WorkloadProfile's status.gpu.}
        default: {$ref: "#/components/responses/refusal"}
  /v1/workloads/facets:
    get:
      summary: How many workloads there are of each status, namespace and GPU model.
      parameters:
        - $ref: "#/components/parameters/gpu"
        - $ref: "#/components/parameters/namespace"
      responses:
        "200":
          description: The counts.
          content:
            application/json:
              schema:
                type: object
                properties:
                  gpu: {$ref: "#/components/schemas/counts"}
                  namespace: {$ref: "#/components/schemas/counts"}
                  model: {$ref: "#/components/schemas/counts"}
        default: {$ref: "#/components/responses/refusal"}
  /v1/nodes:
    get:
      summary: Each GPU node's advice, and the same by pool.
      responses:
        "200":
          description: What `sliceward report nodes -o json` prints.
          content:
            application/json:
              schema:
                type: object
                properties:
                  items:
                    type: array
                    items:
                      type: object
                      description: These, and the fields of a NodeTwin's status.
                      properties:
                        name: {type: string}
                        pool: {type: string}
                  pools:
                    type: array
                    items:
                      type: object
                      properties:
                        name: {type: string}
                        nodes: {type: integer}
                        gpus: {type: integer}
                        nodesByAdvice: {$ref: "#/components/schemas/counts"}
                        cardsFreed: {type: integer}
                        monthlySavingsUSD: {type: number, description: Absent if a node has no price or no advice.}
        default: {$ref: "#/components/responses/refusal"}
  /v1/readiness:
    get:
      summary: Whether there is telemetry to advise on; doctor's check `metrics.dcgm`.
      responses:
        "200":
          description: The findings.
          content:
            application/json:
              schema:
                type: object
                properties:
                  ready: {type: boolean, description: False if a finding is an error.}
                  items:
                    type: array
                    items:
                      type: object
                      properties:
                        check: {type: string}
                        severity: {type: string, enum: [ok, warning, error]}
                        message: {type: string}
                        fix: {type: string}
                        subjects: {type: array, items: {type: string}}
        default: {$ref: "#/components/responses/refusal"}
components:
  securitySchemes:
    token: {type: http, scheme: bearer}
  parameters:
    gpu:
      name: gpu
      in: query
      description: Only workloads of these statuses.
      explode: true
      schema: {type: array, items: {type: string, enum: [idle, under-used, ok, no-data]}}
    namespace: {name: namespace, in: query, schema: {type: string}}
  schemas:
    counts: {type: object, additionalProperties: {type: integer}}
  responses:
    refusal:
      description: >-
        400 for a bad parameter, 401 for a missing or unknown token, 403 without the right, 429 with
        four requests under way, 503 before the first advice or when the token cannot be checked.
      content:
        text/plain:
          schema: {type: string}
