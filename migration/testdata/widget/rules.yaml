format: 1
group: example.com
kind: Widget
defaults:
  - path: spec.image
    since:
      1.0.0: example.com/widget:{version}
steps:
  - version: 2.0.0
    name: rename colour to color
    do:
      - move: spec.colour
        to: spec.color
  - version: 3.0.0
    name: refuse the legacy mode
    do:
      - check: spec.?mode.orValue('') != 'legacy'
        message: the legacy mode is gone; choose fast or safe
