# Valid objects of the kinds in definitions.yaml.
apiVersion: pottery.example/v1
kind: Kiln
metadata: {name: big, labels: {size: big}}
spec:
  fuel: gas
  heat: 1200
  shelves: 2
  cone: 6
  damper: 1.5
  step: 0.5
  lit: true
  maker: o'neil
  note: null
  vent: 50%
  glazes: [ash, salt]
  pots: [{name: jug, shelf: 1, grams: 500}, {name: jug}]
  ramps: [[1, 2.5]]
  tags: {a.b: c}
  door: {hinge: left, width: 3}
  probe: 10.0.0.1
  free: {selector: a=b, other: {x: 1}, known: {size: 1}}
  anything: [1, {a: b}]
  template: {apiVersion: v1, kind: Pod, metadata: {name: a, namespace: b, labels: {a: b}}, spec: {x: 1}}
status: {shelves: 1}
---
apiVersion: pottery.example/v1
kind: Stamp
metadata: {name: all}
bson: 507f1f77bcf86cd799439011
byte: cG90cw==
card: 4111 1111 1111 1111
cidr: 10.0.0.0/8
date: '2030-01-31'
duration: 1h30m
email: ann@pottery.example
hex: '#a0b1c2'
host: kiln.pottery.example
ignored: name
ipv4: 10.0.0.1
ipv6: 2001:db8::1
isbn: 0-306-40615-2
isbn10: '080442957X'
isbn13: 978-0-306-40615-7
mac: 02:00:5e:10:00:01
password: hunter2
rgb: rgb(1, 20, 255)
ssn: 123-45-6789
time: '2030-01-31T12:00:00.5+01:00'
uri: https://pottery.example/a?b=c
uuid: 123e4567-e89b-12d3-a456-426614174000
uuid3: 123e4567-e89b-32d3-a456-426614174000
uuid4: 123e4567-e89b-42d3-a456-426614174000
uuid5: 123e4567-e89b-52d3-a456-426614174000
---
apiVersion: pottery.example/v1
kind: Firing
metadata: {name: first}
spec:
  low: 3
  high: 6
  share: 1
  namespace: shop
  kiln-name: big
  start: '2039-12-31T00:00:00Z'
  day: '2030-01-31'
  soak: 2 hours
  seal: cG90
  load: 50%
  round: 2
  crew: [ann, bo]
  marks: {b: 2}
  stages: [{name: dry, heat: 5}, {name: melt, heat: 50}]
  plan: {owner: ann, slots: [{hour: 1, pots: 2}, {hour: 2}]}
  steps: [load, fire]
