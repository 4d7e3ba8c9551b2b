apiVersion: v1
items:
- apiVersion: v1
  data:
    content: H4sIAAAAAAAE/2yQMasbMRCE/8vUytluVadIYVKmCS7W8nJRotUK7WJshP57uDM83gO3O8PsNzOg17+c3BB/D1DLv7hb1ooIas0O9xMC/uV6Q8R3bkWfwtURIOx0IyfEgUrCiFiZOgIqCVujxIhYmfo3e5qzYAZY44Q40PmeLWv9kc21P89ZsiOeAowLJ9eOOCDk6c+ZrlwMcYBaQ8T+Y84AZ2mFnBHHFxaqVZ08a7VN0iKLNu7k2n/Se7Cwu5z6yv7hMURgBhS68lsAa7x3SVqdcuX+mjALrVtzfpC0wktSOWzQ8bQclyPCPg8ihCqt3DEvc855ed3tzWwBknvXLX58Tt0ydmHhB0krvCQVzPk/AAD//3JnuVnSAQAA
    parts: ""
  kind: Secret
  metadata:
    annotations:
      opgrade.dev/format: "1"
      opgrade.dev/summary: '{"installation":"gear","revision":1,"status":"succeeded","operation":"install","version":"1.0.0","source":"catalog.yaml:
        gear.v1.0.0","time":"2026-12-29T11:47:52.281503708Z","package":"gear","digest":"d889261fd965f396c3cef6aa399ba543a62091972e314d2fa2b08ffc46ea01e4"}'
    creationTimestamp: "2026-12-29T11:47:52Z"
    labels:
      opgrade.dev/installation: gear
      opgrade.dev/revision: "1"
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          .: {}
          f:content: {}
          f:parts: {}
        f:metadata:
          f:annotations:
            .: {}
            f:opgrade.dev/format: {}
            f:opgrade.dev/summary: {}
          f:labels:
            .: {}
            f:opgrade.dev/installation: {}
            f:opgrade.dev/revision: {}
        f:type: {}
      manager: opgrade
      operation: Update
      time: "2026-12-29T11:47:52Z"
    name: opgrade.gear.v1
    namespace: gear-state
    resourceVersion: "276"
    uid: cf49cec2-23c5-45db-81cc-22a5a1e7f2c0
  type: opgrade.dev/revision
- apiVersion: v1
  data:
    content: H4sIAAAAAAAE/2yQscobMRCE32Vq5ZxrVadIYVKmCS7W8nJRotUK7WJshN493BnC/4PbnWH2mxnQ6x9Oboi/Bqjln9wta0UEtWan+4qAv7neEPGNW9GncHUECDvdyAlxoJIwIjamjoBKwtYoMSI2pv7FnuYsmAHWOCEOdL5ny1q/Z3Ptz3OW7IhrgHHh5NoRB4Q8/T7TlYshDlBriDh+zBngLK2QM+L4xEK1qpNnrbZLWmTRxp1c+w96DxYOl1Pf2P97DBGYAYWu/BbAGh9dklanXLm/JsxC296cHySt8JJUTjt0XJd1+YpwzIMIoUobd8zLnHNeXnd7M1uA5N51jx8fU/eMQ1j4QdIKL0kFc/4LAAD//z+BUe/SAQAA
    parts: ""
  kind: Secret
  metadata:
    annotations:
      opgrade.dev/format: "1"
      opgrade.dev/summary: '{"installation":"gear","revision":2,"status":"succeeded","operation":"upgrade","version":"1.1.0","source":"http://127.0.0.1:18093/catalog.yaml:
        gear.v1.1.0","time":"2026-12-29T11:48:11.78418002Z","package":"gear","digest":"b21edaa8ff75bbc6252550b16dbad759f9c0f8d2790bd4a282c64d622170d7f9","cause":{"policy":"gear/cba25bf1-8a5d-4365-9096-277a2defeae8/1","csv":"gear.v1.1.0","channel":"7bc8ffdbd9df46731ce2f79ae6960ea2","bundle":"ebe7cca5140617fdc78170b499e3c93c"}}'
    creationTimestamp: "2026-12-29T11:48:11Z"
    labels:
      opgrade.dev/installation: gear
      opgrade.dev/revision: "2"
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          .: {}
          f:content: {}
          f:parts: {}
        f:metadata:
          f:annotations:
            .: {}
            f:opgrade.dev/format: {}
            f:opgrade.dev/summary: {}
          f:labels:
            .: {}
            f:opgrade.dev/installation: {}
            f:opgrade.dev/revision: {}
        f:type: {}
      manager: opgrade
      operation: Update
      time: "2026-12-29T11:48:12Z"
    name: opgrade.gear.v2
    namespace: gear-state
    resourceVersion: "311"
    uid: 59dc0363-64c2-46cb-8da7-3399291fc844
  type: opgrade.dev/revision
kind: List
metadata:
  resourceVersion: ""
