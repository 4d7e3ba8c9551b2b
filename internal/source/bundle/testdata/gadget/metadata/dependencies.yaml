dependencies:
  - type: olm.package
    value: {packageName: gears, version: ">=1.2.0"}
  - type: olm.gvk
    value: {group: gears.example.com, version: v1, kind: Gear}
  - type: olm.constraint
    value:
      all:
        constraints:
          - package: {packageName: springs, versionRange: <3.0.0}
          - {failureMessage: a certified operator, cel: {rule: "true"}}
