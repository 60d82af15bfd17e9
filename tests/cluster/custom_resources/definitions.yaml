# CRDs that use every keyword. The tests break them, and the objects in objects.yaml.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: kilns.pottery.example}
spec:
  group: pottery.example
  scope: Namespaced
  names: {kind: Kiln, plural: kilns, shortNames: [kl], categories: [pottery]}
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
        scale: {specReplicasPath: .spec.shelves, statusReplicasPath: .status.shelves, labelSelectorPath: .spec.free.selector}
      additionalPrinterColumns:
        - {name: Fuel, type: string, format: byte, jsonPath: .spec.fuel}
      selectableFields: [{jsonPath: .spec.fuel}, {jsonPath: .spec.shelves}]
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            metadata:
              type: object
              properties:
                name: {type: string, maxLength: 20}
            status:
              type: object
              properties:
                shelves: {type: integer}
            spec:
              type: object
              required: [fuel, heat]
              properties:
                fuel: {type: string, enum: [gas, wood]}
                heat: {type: integer, minimum: 0, maximum: 1400, exclusiveMaximum: true, multipleOf: 5}
                shelves: {type: integer, format: int32, default: 1}
                cone: {type: integer, enum: [1, 6]}
                damper: {type: number, minimum: 0.5, exclusiveMinimum: true, maximum: 7.5}
                step: {type: number, multipleOf: 0.1}
                lit: {type: boolean, default: false}
                maker: {type: string, minLength: 2, maxLength: 8, pattern: '^\w[\w.''-]*$'}
                note: {type: string, nullable: true}
                vent:
                  x-kubernetes-int-or-string: true
                  anyOf: [{type: integer}, {type: string}]
                  pattern: ^\d+%$
                  maximum: 100
                glazes:
                  type: array
                  minItems: 1
                  maxItems: 3
                  x-kubernetes-list-type: set
                  items: {type: string}
                pots:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name, shelf]
                  items:
                    type: object
                    required: [name]
                    properties:
                      name: {type: string}
                      shelf: {type: integer, default: 0}
                      grams: {type: integer, minimum: 1}
                ramps:
                  type: array
                  items: {type: array, items: {type: number, maximum: 10}}
                tags:
                  type: object
                  minProperties: 1
                  maxProperties: 2
                  additionalProperties: {type: string, maxLength: 5}
                door:
                  type: object
                  default: {hinge: left}
                  x-kubernetes-map-type: atomic
                  properties:
                    hinge: {type: string}
                    rail: {type: string}
                    width: {type: integer}
                  oneOf: [{required: [hinge]}, {required: [rail]}]
                  not: {required: [width], properties: {width: {maximum: 0}}}
                probe:
                  type: string
                  anyOf: [{format: ipv4}, {format: ipv6}]
                  allOf: [{minLength: 3}, {maxLength: 30}]
                free:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    known: {type: object, properties: {size: {type: integer}}}
                anything: {x-kubernetes-preserve-unknown-fields: true}
                template:
                  type: object
                  x-kubernetes-embedded-resource: true
                  x-kubernetes-preserve-unknown-fields: true
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: stamps.pottery.example}
spec:
  group: pottery.example
  scope: Cluster
  names: {kind: Stamp, plural: stamps}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            bson: {type: string, format: bsonobjectid}
            byte: {type: string, format: byte}
            card: {type: string, format: creditcard}
            cidr: {type: string, format: cidr}
            date: {type: string, format: date}
            duration: {type: string, format: duration}
            email: {type: string, format: email}
            hex: {type: string, format: hexcolor}
            host: {type: string, format: hostname}
            ignored: {type: string, format: k8s-short-name}
            ipv4: {type: string, format: ipv4}
            ipv6: {type: string, format: ipv6}
            isbn: {type: string, format: isbn}
            isbn10: {type: string, format: isbn10}
            isbn13: {type: string, format: isbn13}
            mac: {type: string, format: mac}
            password: {type: string, format: password}
            rgb: {type: string, format: rgbcolor}
            ssn: {type: string, format: ssn}
            time: {type: string, format: date-time}
            uri: {type: string, format: uri}
            uuid: {type: string, format: uuid}
            uuid3: {type: string, format: uuid3}
            uuid4: {type: string, format: uuid4}
            uuid5: {type: string, format: uuid5}
    - name: v1beta1
      served: false
      storage: false
      deprecated: true
      deprecationWarning: use v1
      schema:
        openAPIV3Schema: {type: object}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: firings.pottery.example}
spec:
  group: pottery.example
  scope: Namespaced
  names: {kind: Firing, plural: firings}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          x-kubernetes-validations:
            - rule: self.metadata.name.startsWith('f') && self.kind == 'Firing'
          properties:
            spec:
              type: object
              x-kubernetes-validations:
                - {rule: self.low <= self.high, messageExpression: "'low exceeds %d'.format([self.high])", fieldPath: .low}
                - {rule: '!has(self.share) || self.share * 2.0 < 3.0', message: too large, reason: FieldValueForbidden}
                - {rule: has(self.__namespace__) == has(self.kiln__dash__name), fieldPath: "['kiln-name']", reason: FieldValueRequired}
                - {rule: "!has(self.namespace) || self.namespace != 'a'"}
                - {rule: '!has(self.start) || !has(self.soak) || self.start + self.soak < timestamp("2040-01-01T00:00:00Z")'}
                - {rule: "!has(self.marks) || !('a' in self.marks)", fieldPath: .marks.a}
              properties:
                low: {type: integer}
                high: {type: integer, default: 9}
                share: {type: number}
                namespace: {type: string, maxLength: 30}
                kiln-name:
                  type: string
                  maxLength: 30
                  x-kubernetes-validations: [{rule: self == oldSelf, message: is immutable}]
                start: {type: string, format: date-time}
                day:
                  type: string
                  format: date
                  x-kubernetes-validations: [{rule: self.getDayOfWeek() != 0}]
                soak:
                  type: string
                  format: duration
                  x-kubernetes-validations: [{rule: self <= duration('48h')}]
                seal:
                  type: string
                  format: byte
                  maxLength: 40
                  x-kubernetes-validations: [{rule: size(self) == 3}]
                load:
                  x-kubernetes-int-or-string: true
                  x-kubernetes-validations:
                    - rule: "type(self) == int ? self > 0 : self.endsWith('%')"
                round:
                  type: integer
                  default: 1
                  x-kubernetes-validations:
                    - {rule: 'oldSelf.hasValue() ? self >= oldSelf.value() : self < 5', optionalOldSelf: true}
                crew:
                  type: array
                  maxItems: 5
                  x-kubernetes-list-type: set
                  items: {type: string, maxLength: 10}
                  x-kubernetes-validations:
                    - rule: self == oldSelf
                    - rule: size(self + ['ann']) < 4
                    - rule: self != ['cy', 'ann']
                marks:
                  type: object
                  maxProperties: 5
                  additionalProperties:
                    type: integer
                    x-kubernetes-validations: [{rule: 10 / self > 1}]
                stages:
                  type: array
                  maxItems: 5
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  x-kubernetes-validations:
                    - rule: oldSelf.all(old, self.exists(it, it.name == old.name))
                  items:
                    type: object
                    required: [name]
                    properties:
                      name: {type: string, maxLength: 10}
                      heat:
                        type: integer
                        x-kubernetes-validations: [{rule: self >= oldSelf}, {rule: self < 100}]
                plan:
                  type: object
                  x-kubernetes-validations: [{rule: self == oldSelf}]
                  properties:
                    owner: {type: string, nullable: true, maxLength: 10}
                    slots:
                      type: array
                      maxItems: 5
                      x-kubernetes-list-type: map
                      x-kubernetes-list-map-keys: [hour]
                      items:
                        type: object
                        required: [hour]
                        properties:
                          hour: {type: integer}
                          pots: {type: integer}
                steps:
                  type: array
                  maxItems: 5
                  items:
                    type: string
                    maxLength: 10
                    x-kubernetes-validations: [{rule: "self.matches('^[a-z]+$')"}]
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: wheels.pottery.k8s.io
  annotations: {api-approved.kubernetes.io: 'https://pottery.example/review'}
spec:
  group: pottery.k8s.io
  scope: Namespaced
  names: {kind: Wheel, listKind: Wheels, plural: wheels, singular: wheel}
  conversion:
    strategy: Webhook
    webhook:
      conversionReviewVersions: [v1, v2]
      clientConfig:
        service: {namespace: pottery, name: converter, path: /convert, port: 8443}
  versions:
    - name: v1
      served: false
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          anyOf: [{required: [speed], properties: {speed: {minimum: 1}}}]
          properties:
            kind: {type: string}
            speed: {type: integer}
            names: {type: array, items: {type: string}}
