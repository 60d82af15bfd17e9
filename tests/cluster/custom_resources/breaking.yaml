# What the tests put in the place of a value, or add to a map.
values:
  [null, true, false, 0, 1, -1, 2, 5, 7, 100, 1400, 3000000000, 0.5, 0.3, 7.25, 1.5, [], {}, [a], [1], [[1]], [null], {a: 1}, [cy, ann],
   '', ' ', a, A_b, a.b, a/b/c, a-, my-host, é, "a\nb", 5%, wood, aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa,
   '1', 010.0.0.1, '::1', '::ffff:1.2.3.4', 1.2.3.4/33, /a, 'a:b', a@b, 3d, 49h, 1.5s, P1D, '2030-02-30', '2030-02-03', YQ==, YWJj,
   '2030-01-31t12:00:00z', '2030-01-31T24:00:00Z', '2030-01-31T12:00:00', '2041-01-01T00:00:00Z']
additions:
  {unknown: 1, rail: top, a: 3, width: 0, labels: {a b: c}, finalizers: [a/b/c], generateName: A_}
definitionValues:
  [null, true, false, 0, 2, '', a, A_b, v1, a.b, .spec, .spec.fuel, .status.a, .metadata.name, "a\nb", [], [a], [name, name], {},
   array, object, string, integer, map, set, atomic, None, Cluster, '(', '(?=a)', unapproved,
   'true', self, self.nothing, self == 1, self == oldSelf, "'a'", self +, size(self) > 0, 'self.all(a, self.all(b, a == b))']
definitionAdditions:
  $ref: a
  $schema: a
  additionalProperties: {type: string}
  allOf: [{properties: {other: {minimum: 1}}}]
  default: {other: 1}
  deprecationWarning: a
  description: a
  enum: [a]
  id: a
  items: [{type: string}]
  maxItems: 1
  nullable: true
  oneOf: [{type: string}]
  optionalOldSelf: true
  patternProperties: {a: {type: string}}
  preserveUnknownFields: true
  properties: {other: {}}
  uniqueItems: true
  unknown: 1
  url: http://pottery.example
  x-kubernetes-embedded-resource: true
  x-kubernetes-int-or-string: true
  x-kubernetes-list-map-keys: [name]
  x-kubernetes-list-type: set
  x-kubernetes-map-type: granular
  x-kubernetes-preserve-unknown-fields: false
  x-kubernetes-validations: [{rule: 'self.all(a, self.exists(b, a == b))'}]
