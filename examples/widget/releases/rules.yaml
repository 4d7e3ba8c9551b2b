steps:
- version: 2.0.0
  rules:
  - move: {from: spec.colour, to: spec.color}
