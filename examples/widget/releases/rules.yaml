format: 1
group: example.opgrade.dev
kind: Widget
defaults:
  - path: spec.image
    since:
      1.0.0: registry.example.com/widget/server:{version}
steps:
  - version: 2.0.0
    name: rename colour to color
    do:
      - move: spec.colour
        to: spec.color
