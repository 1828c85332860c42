openapi: 3.0.3
info: {title: Tides, version: 1}
servers:
  - url: http://dev.a.test
  - url: https://{host}/v1/
    variables: {host: {default: a.test}}
x-paid: &paid
  x-payment-info: {protocols: [x402], price: {mode: fixed, currency: USD, amount: "0.010000"}}
  tags: [Sea Weather]
paths:
  /health:
    get: {summary: Free}
  /ports/{id}:
    parameters:
      - $ref: "#/components/parameters/id"
    get:
      <<: *paid
      summary: One port
      parameters:
        - {name: day, in: query, required: true, example: 2026-03-01}
        - {name: units, in: query, schema: {default: m}}
      responses:
        200:
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Port"}
  /route:
    post:
      operationId: route
      x-payment-info:
        protocols: [{mpp: {}}, {x402: {}}]
        price: {mode: dynamic, min: "0.01", max: "1"}
      requestBody:
        content:
          text/plain: {}
          application/json:
            schema:
              required: [from, to]
              properties:
                from: {example: 0x12ab}
                to: {$ref: "#/components/schemas/Code"}
      responses:
        200:
          content:
            application/json: {schema: {required: [miles]}}
            text/csv: {}
  /search:
    get:
      <<: *paid
      tags: []
      parameters:
        - {name: q, in: query, required: true, schema: {type: string}}
  /cards:
    get:
      x-payment-info: {protocols: [mpp]}
components:
  parameters:
    id: {name: id, in: path, required: true, examples: {first: {value: 7}}}
  schemas:
    Code: {type: string, enum: [ALD, BRK]}
    Port:
      type: object
      required: [code]
      properties:
        code: {$ref: "#/components/schemas/Code"}
        depth: {type: number, nullable: true}
        near: {type: array, items: {$ref: "#/components/schemas/Port"}}
    Unused: {type: string}
