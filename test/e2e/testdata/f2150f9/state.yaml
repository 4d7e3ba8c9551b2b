apiVersion: v1
items:
- apiVersion: v1
  data:
    content: H4sIAAAAAAAE/9RUsW4UMRD9l1c7m6RD7kBIUEQUQaKJrphzJnsma49lew/Cyv+OZrm7LCibgqtS7o79Zt57njdBtt/Z1QJ7N4GS/8a5eImw2F/D4NHHe1h85bz3jt87J2OsMAhc6Z4qwU6IFBgWTnoYRApcEjnG/OeiPJXKAa2Zf+DzllxHY91J9r+oeond47vSeblcNr6VgbHW7gDeuVc7G+Rx4BPBT1nGpF/AxiBzkTG7uQwn8cH3gVLR0p7zdj7Xc8Wmbc5g8MHHex/784nIwLf8oKJT+sMEdl3JZ/8OMkY6OrWUrhmUcfEK1jx/vo11n8+R6T/0KTtJSuANW3yi8BbNpZTKXwv7kdMgT4HjekpcSOJMVfIrz8igJHb60DPvvSbSZ1+q5KcbH3yFvTYoPLBTFDshUHW7G9ryUPSTku6FxkJrBpVDGqiyVpa5RTFKnZNnviRD6I6TfXk5xcx8qFLuuZ6OFNiTh8PKCEcyTmIlHzlrsEzwgXqGBf+kkAbunIRLJ7297q66q4M6sAgUqeeMtlHWeZHEOgTmoEVrTeu6pC/kr0HwOYv2nZbtFH0udIsZdKF+qKIKP4MV2DuUnSRs2u8AAAD//3AiEeszBgAA
    parts: ""
  kind: Secret
  metadata:
    annotations:
      opgrade.dev/format: "1"
      opgrade.dev/summary: '{"installation":"cog","revision":1,"status":"succeeded","operation":"install","version":"1.0.0","source":"cog-1.0.0","time":"2026-12-29T08:35:47.162619943Z","package":"cog","digest":"f8be028f42a48c4e531367849583b245549f05297babaa9efec08f55078edbbb"}'
    creationTimestamp: "2026-12-29T08:35:47Z"
    labels:
      opgrade.dev/installation: cog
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
      time: "2026-12-29T08:35:47Z"
    name: opgrade.cog.v1
    namespace: opgrade-system
    resourceVersion: "512"
    uid: 1f800d9e-a0a3-4f71-b578-ff1e447453c5
  type: opgrade.dev/revision
- apiVersion: v1
  data:
    content: H4sIAAAAAAAE/9RUsW7cOhD8l6lp+V33wC5BgKQwUjhAGuOKPXqtYyxyCZK6xBH478Eqd2clsFzkKpfSkrM7M9yZILtv7GqBvZtAyX/lXLxEWBw2MHj08R4WXzgfvON3zskYKwwCV7qnSrATIgWGhZMeBpECl0SOMf+5Kk+lckBr5i/4vCPX0Vj3kv1Pql5i9/h/6bxcLxvfysBYa3cE79yrnQ3yOPCZ4McsY9IvYGuQuciY3VyGk/jg+0CpaOnAeTef67li27YXMHjv472P/eVEZOBbflDRKf1mAruu5LN/RxkjnZxaStcMyrh4BWueP9/Gus+XyPQP+pS9JCXwhi0+U3iL5lJK5Y+F/cBpkKfAcT0lriRxpir5lWdkUBI7feiZD14T6ZMvVfLTjQ++wm4MCg/sFMVOCFTd/oZ2PBT9pKR7obHQmkHlkAaqrJVlblGMUufkmS/JELrTZJ9fTjEzH6qUe67nIwX27OGwMsKJjJNYyUfOGiwTfKCeYcE/KKSBOyfh2klvN92m+++oDiwCReo5o22VdV4ksQ6BOWjRWtO6LukL+WsQfM6ifadlO0WfC91iBl2o76qows9gBfYOZS8J2/YrAAD//2ACzwEzBgAA
    parts: ""
  kind: Secret
  metadata:
    annotations:
      opgrade.dev/format: "1"
      opgrade.dev/summary: '{"installation":"cog","revision":2,"status":"succeeded","operation":"upgrade","version":"1.1.0","source":"cog-1.1.0","time":"2026-12-29T08:35:47.492897091Z","package":"cog","digest":"eb85bf20f13b2dfd2dc5f07d7ce74af8ac9db6ffa6233638f02c6908947a9d41"}'
    creationTimestamp: "2026-12-29T08:35:47Z"
    labels:
      opgrade.dev/installation: cog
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
      time: "2026-12-29T08:35:47Z"
    name: opgrade.cog.v2
    namespace: opgrade-system
    resourceVersion: "518"
    uid: 010c117f-267c-465c-a0b5-e0433aa413d0
  type: opgrade.dev/revision
- apiVersion: v1
  data:
    content: H4sIAAAAAAAE/7RYS2/bSBL+K0SdScZOZrMBb1onmR2sYwu2d+YQGIsWWaJ63K/ph2xF0H9fVHeTlCwpmxlgT6LZzXp+VfWVt6AXv2PrHTRft8AM/xWt41pBA+tLKOGJqw4auGESnWEtQgkSPeuYZ9BsQbAFCgfNFozuKodtsNxv6qewQKvQo6u5foNqqW2L0IBF5y1vPXawK0ExidDAM+969JXbOI8Sdrtye2gHMxxfPCoyy9VPH1zN9Zt9466C81reodPBtvgRl1xxTz6UZ2xlxrwyUR2Yog1a5rWF8sTV9Rigy/qivoDXjrgaX5g0Amttess6rDtc0y1nsIVmC73VwUADp66VQJY4upYj/xvvevRQguDO/4vHbKR319zReyOCZQKGODoowXHVB8Hs+DKqb7XB/VR2UEJ2Jme/62LcmJhbrjzaKy2CzIe/O63mzK+ggZo8qR3/htleaOA+/eU3UQd93aOFXbk9/NAzH1ydtU5fD6ArBwHOW676o+9lhl7dWmSU4gcu0XkmzSRr1pNZ2ZCOeYTdYwrrgGnXrlBG+GqDajb/5dd39+OrDl1ruSHh0MCsSLEuuCtY4dAXelkY3bnCr5gvHNo1Flph0WqhbQ0lGKsNWs8xJnG/oLaDUaNzOccnDgZHCQjZlVSnMZMZSOZAFVkQLH1w6MJvZKhfYfEckVQIrZ9cIfgT1ifiDVyyHo+lPKywiEfJcZIXw2CDqgs6HGqmWHIhXMF9wVXxvEJVBOXQn9QlmWI9SlT+3lOimu2R7ehXaKO6UYHFVquWC6QkcFdw5TxTLdbFL77oNLpXalEFCc3XrI1QH1TS3MHjMeIgAvvIFPJRBblAO0CgLm4VvtK11FYyDw1VwLu31IC44pL0X46apuKAkDrEvbfMY7851vpP/XzovOQ93T1y/Qva/rUxg+PxDEq4XaO1vKPHG63ohwWvJfO8PRGI3WjwHvJi/ZKZr7GnUuuIZ9yjjA+HlwRz/sEy5WKTocolQWPEqFQrzyXZlSE/FYpE5zIuJXu5RtVTJ3r39u/vP4xmTrf1IhZm9zMqauQ0CprtpIkr//6nCft7+bDIHM2+ExU5uT6E9cEGsvUzE45+/62elH5WJyI5WHgkdVeCxT8Ct9gRQKPX5aCJzqI1NMWS9+WpGE4QnvIUJTXArGUbKOGlegrDQK5ojlSSmeoJN9T30+XHU7eyGMkMtZ2ha58sjXw4dQdqUtQ1ny33HlWx1LE9ZpFDrsbYjMaffJPSCY23ASlA2kYw5D/DwubZH1E3Zmq32z3uaATtd+EDWnOPds1bnLWtDoqG6X7fpUk8TtB9TkAHLpKhYehW7hx5sQvW1iz4lbb8WxxZJxmMCM6jvdOCkPQDRhBygiB/E2v7mThFzOYpVvFIWHKRHcU7aRI4er9Gu4jv+pFkQAnPzLcrGmbx9zHH8C8peZPT8RjJRtJ1TiwzJhq1l86v0KERekNDIp593+DICyiG51RACbhG5QciSXYdqEun9HrUdCR0CMhAW5o/n+Z/cNURw6Hi9iOdJmRNoBomXsy2FniHSyo+ZlImvqd2Yu6H0DqvwIW9PSBzz6PyOPN5oldnSuI4WPvcPav4oThUEml7IIZLhpzRV45E22ib9xq6Dg0VluXxezqC5sPFh4uSppTXrSYK/XA1p7nAbI9+ri0N8kEnkUiHAlvaCxpalX5wh9idaUFdXqFu55/uZg+3d/+5mX35dDr5OR1XWi15/4UR2f3fPaJq4/XvJydX9gRkKsGD5erjWH6vciTG1e//uk5NVfBdlE1Zt2gEb5kDolz7GZPUzK7/vNVxJKE0IlPU/dD/hSCQOBqOBKJWK8+4QksteAvM9vQA1YD0asFVV7Gus+gI9hGxUEJVfWOmErqvBK5RQAlcLWMvQ7WOm3xG/Pz2Y8TV/Xx29Yn2PSYCfrZakvYlR9HlphKf8343OFiTkFRlNEpLEp6+/bol0xMYswC6e4zeAYQ7Kp+4P1DXwp47bzfjotxq+SbNpDdDz2vScp1yDg1tasNKTrVLYYo2pPClWk3lnA0Z6vaovsmSvY6/BcElJ4FbkCi13UADf7t8+4XHtot/BHTptDUBGri8kLEQ8s33P9FFgh+m/31caeXxxVN8mRD6eW75mgvs8ZNrmYgMAJolccYSWmbYggvu87bYWW2ICM6ur2noEh3tbpXY3GntP3OBmWVE3hMjqnSH93tNaaJ59D8S7aABwVV4IVdOGGiDmrkbrUh+klrStVZLM7d6yUVk6Jmy3QVF7PwjLlkQPsH4gD7dMEmZSomcynaXsENpSVhqoMMlC8LD7r8BAAD//5oyfY9+EgAA
    parts: ""
  kind: Secret
  metadata:
    annotations:
      opgrade.dev/format: "1"
      opgrade.dev/summary: '{"installation":"widget","revision":1,"status":"succeeded","operation":"install","version":"1.0.0","source":"widget-1.0.0.yaml","time":"2026-12-29T08:35:39.412308043Z","digest":"6e1937c01b01f33d4047f9e1631b6e0d215bb2c23e5066f0ae36843817558a3e"}'
    creationTimestamp: "2026-12-29T08:35:39Z"
    labels:
      opgrade.dev/installation: widget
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
      time: "2026-12-29T08:35:39Z"
    name: opgrade.widget.v1
    namespace: opgrade-system
    resourceVersion: "438"
    uid: 0a70c98e-ff86-44b2-8c64-b03b79aa573c
  type: opgrade.dev/revision
- apiVersion: v1
  data:
    content: H4sIAAAAAAAE/7RYS2/bSBL+K0SdSTqezGYDAjlonWR2sI4t2N7JwRAWLbJE9bgf3O6mZEXQf19UP0jJorOZAeZkmd2s51dVX3EPevk71s5C9bgH1vHf0FiuFVSwuYQcnrhqoIIbJtF2rEbIQaJjDXMMqj0ItkRhodpDp5vCYt0b7nblU79Eo9ChLbm+QLXSpkaowKB1htcOGzjkoJhEqGDLmxZdYXfWoYTDId+f2sE6js8OFZlly6f3tuT64ti4q946Le/Q6t7U+BFXXHFHPuSv2Mq67oWJ6sQU3aFhThvIJ65uhgBdlpflG3jpiC3xmclOYKm71rAGywY3dMt2WEO1h9bovoMKpq7lQJZYuhYj/5U3LTrIQXDr/sV9NsKza27peSd6wwSkOFrIwXLV9oKZ4aFXX+sOj1PZQA7RmZj9pvFxY2JuuHJorrToZTz83Wo1Z24NFZTkSWn5N4z2QgX34T+38zro7RYNHPL96YuOud6WUev4dgJdngRYZ7hqz96XEXplbZBRih+4ROuY7EZZs5bMioY0zCEcFiGsCdO2XqP08NUdqtn819/e3g+PGrS14R0JhwpmWYh1xm3GMosu06us043N3Jq5zKLZYKYVZrUW2pSQQ2d0h8Zx9Ek8Lqh9MmpwLuZ44iA5SkCIroQ69ZmMQOpOVNUsGr0/80FwhWS4w2eXOZ3Ztd5mvWrQZG6N2dZDrJyIPpBbvSErTuPylbwf382E1k82E/wJJ8VwyVo8l/KwxswfhWiSPB9b06syo8NUiNmKC2Ez7jKusu0aVdYri9MmS6ZYixKVu3eU/bN4fF2jW0fXBwUGa61qLpAyy23GlXVM1Vhmv7qs0WhfqEXVS6geozYqpV4FzQ0szmEMvlrOTCEfVS+XaCg95HuZ3Sp8oWuljWQOKiqrtz9RV+OKS9J/OWgaKw760HbunWEO29251n/qrY/14LzkLd09c/0LmvalMclxfwY53G7QGN7Qzxut6A/rnZbM8XoiEIfB4CM4+6ZAZr4AtFahH/kz7lD6H6eXBLPuwTBlfeeidkCChohR/ReOS7Ir1tFYfRKtjbiU7PkaVUvt7e1Pf3/3fjBzvK2XvtqbX1DRdKD5Uu1HTVy5dz+PJXSUD4PM0kCdKPPR9RTWB9OTrZ+ZsPT33+pJ6a2aiGSy8EzqIQeD/+25wYYA6r3OkyY689bQaAze51MxHCE85slLqoAZw3aQw3Px1KcpX9BwKiTriifc0TAJlxdTt6IYyTrqZWkUTJZGPBy7A3U+asVbw51Dla2077lRZMrVEJvB+MknIZ1QOdMjBUgbD4b4b780kVB41A2ZOhwOiwPNtePWfsKV7tFseI2zuta9ogl93MxpvA9j+Zho0IH1DCtN8sK+xojMktUl691aG/7Nz8FJWiR669DcaUFI+gEjCDm9IH8DFfyFiIrP5hRVWRCWrKdc/k6YIpaeb9As/bN2YC6Qw5a5ek0T0v9dxBj+KSUXMR0Lz2CCrtfEsq7zRh2l8xEa7ITe0ZDwZ9832JMNiuFrKiAH3KByiZ2SXSfqwik9HjT9X6G11qbh6ji9JOBErkBm8VRuCPkgve+oBcLikOKdqFb1x1H0D64aYmXUO9ywAhBwR8ymmeLBpAXe4Ypqm3Uh0d9TO24bp8h9XYHtj3aXyJfPqu+V1wMlfKXizoN1vG9EFT8Uh0IibTzEysmQV/Tlw3LQaRN3MboOFdWt4f59OoLq/Zv3b3Iagk7Xmmj/w9Wcxg4zLbq5NsQTkk4ivhYF1rTLVLTe/eDeczjvcFRGJ1vXx6GEXgRCDDvhX7pnjVD7birH0BrsBK+ZBaJNx2GR1JCu/7jVNFbsEcuKY+gOY/XR1EHZichCjzvwn4iR1xaZf62VY1yhoS67B2Za+gFFQlux5KopWNMYtPaDxwzkUBTfWFcI3RYCNyg+cLWioisKgaxBU3ikUI9BtfGfAyIE57cf/3Mz+/Lpfj67+kRLIxM9fjZaEqZWHEUTq9z/jkti8rYkIQH2AVX0P1RwO/90N3u4vfOSk9CpPrLI0/oABltundkNG3at5UWYOxep8VRhKw+YgIpWvLTLUwFRnPZj/ELBhJqKhqXiOSsysuSo++5BcMlJ4B4kSm12UMHfLn/6winxRMHQhtO666GCyzfSF0q8+e5nukjwxPDR5Eor2s8opkwIvZ0bvuECW/xkayb8GIBqRbwwp12PLbngLq6ZjdEdkb3Z9TUNVqKcza0Suzut3WcuMDIJz20O5IfSDd77fGu/3Y1Ujj6uaAsVCK76Z3JlwkDTq5m90YrkB6k5Xau17OZGr7jwLDzVQ6+IgX/EFeuFCzg+oUg3TFKmQiLHsj4Q1Qp5DPipoIkycsDGh/4xfb+isKUPK9SqxmFy0qcox0lY1BdjExRNATCnuU/fPaj6SpO6CPGXSI6PPur8pbpTNwkfYMYm8EhufUgVsCgHlJYJhqVEqc0ODovD/wIAAP//jOYpWfITAAA=
    parts: ""
  kind: Secret
  metadata:
    annotations:
      opgrade.dev/format: "1"
      opgrade.dev/summary: '{"installation":"widget","revision":2,"status":"succeeded","operation":"upgrade","version":"1.1.0","source":"widget-1.1.0.yaml","time":"2026-12-29T08:35:40.418366498Z","digest":"8d247f5207f1beb06083e690a05a0a288023055a8874287bfcc51594e2dcf3a8"}'
    creationTimestamp: "2026-12-29T08:35:40Z"
    labels:
      opgrade.dev/installation: widget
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
      time: "2026-12-29T08:35:40Z"
    name: opgrade.widget.v2
    namespace: opgrade-system
    resourceVersion: "457"
    uid: 88f31e66-fe20-46fd-a01e-dc9036086815
  type: opgrade.dev/revision
- apiVersion: v1
  data:
    content: H4sIAAAAAAAE/+xY3W/jNhL/V4R5lpQ4u01TAX3IZXd7xWUTI8l1HxLjQEtjmQ1F6kjKidfw/34Yfkhy7OxtCxQ44OIX2yI13x+/mQ2o+e9YWgPF/QZYy39DbbiSUMBqAik8cllBAVesQdOyEiGFBi2rmGVQbECwOQoDxQZaVWUGy05zu84fuzlqiRZNztURyoXSJUIBGo3VvLRYwTYFyRqEAp54VaPNzNpYbGC7TTe7crCW47NFSWKZ/PHM5FwdjYW76IxVzQ0a1ekSP+CCS25Jh/QVWVnbvhBR7oiiWtTMKg3pgaur3kAn+XE+gZeKmByfWdMKzFVba1ZhXuGKbpkWSyg2UGvVtVDAoWspkCSGrgXLf+FVjRZSENzYf3DnDf/skht63opOMwHRjgZSMFzWnWC6f+jYl6rFsSsrSCEoE7xfVc5uTEw1lxb1hRJdEw5/N0pOmV1CATlpkhv+FYO8UMCt/2fXjge9XaOGbbrZfdEy25k8cB3ejkGXRgLGai7rvfebEHp5qZGRi+94g8ayph1ondckVhCkYhZhO/NmjTFtyiU2LnxVi/J8+utv7277RxWaUvOWiEMB54m3dcJNwhKDNlGLpFWVSeyS2cSgXmGiJCalEkrnkEKrVYvacnROHCfUJgrVKxd8fOAgKkqBEFTxeeo8GQKp3WFVsiD0Zk8HwSWS4BafbWJVYpbqKelkhTqxS0yeXIjlB6wPTi0SYtcsX0j54dVEKPVoEsEf8SAV3rAa96ncLTFxR96YRM+ZVncyT+gw5mGy4EKYhNuEy+RpiTLppMHDEjdMshoblPbWkvP3zPFliXYZNO8ZaCyVLLlAciw3CZfGMllinvxqk0qhecEWZddAcR+4USZ10nOuYLYfxeCSZU8U0lF2zRw1eYd0z5NriS94LZRumIWCsurdCRU1LnlD/Cc9pyHhoPNV59ZqZrFe73P9u3pytu6Vb3hNd/dU/4y6filMVNydQQrXK9SaV/TzSkn6Yp1VDbO8PGCIbS/wKJpdTSAxX8Szkr4cuTNusXE/di8JZuydZtK4wkXVgAj1FqP0zyxvSK6QRkPyNWhMiMuGPV+irKm6vTv58fSsF3O4reYu2atfUFJzoPZSbAZOXNrT90MGjfyhkRnqpweyfFA9mvVOdyTrJyYMff9TPkr1JA9YMkq4R3WbgsZ/d1xjRQHqtE4jJzpz0lBn9Nqnh2w4hPDgJ0epAKY1W0MKz9ljF5t8Rr0pa1ibPeKaeom/PDt0K5BpWEulLHaCg6kRDofqQIWPKvGT5taiTBbKldxAMvqqt00v/MEn3p1QWN0hGUhpFwzhbzfXAU+4qOs9td1uZ1tqa+PKvgOVblGveInnZak6SQ16XMupu/ddeYwz6MA4gBUbeWZeA0R6zsqcdXapNP/q2uBBVCQ6Y1HfKEGR9B1CUOR0gvT1SPAXwinOm4eQyoxiyTjE5e74JmLo+Qr13D2re+ACKTwxWy6pQbrvWbDhn2JyFNwxcwDG83qNLGtbJ9TInfdQYSvUmpqEO/u2wA5rkA1fYwEp4AqljeCU5Nph50/pcc/pvxItldIVl2P3EoEdugKZwV263uQ99a6lEgizbbR3RFrFH4+iv3FZESij2mH7CYACd4jZ2FNcMCmBN7ig3Gatd/S32A7Dxm7kvs7AdKPRJcDlvex75XWPCF/JuH1jjceNwOK77JA1SAMPgXIS5BV+aT8btEqHUYyuQ0F5q7l7n46gODs+O06pCVpVKkL9dxdTajtM12inShNOiDwJ9xoUWNIoU9B0951jz3a/wlEa7QxdH/oUemEI0Y+Ef+mYNYTaN105mFZjK3jJDBBsGpuloYJ0+celprZiRigrtKEbDNlHXQebVgQUOq7Af8JGjlsA/qWSlnGJmqrsBpiu6QdkMdqyOZdVxqpKozE/u5iBFLLsK2szoepM4ArFz1wuKOmyTCCrUGcuUqjGoFy5bUAIwen1h39dnX/+eDs9v/hIMyMTHX7SqqGYWnAUVchy9zvMiFHbnIj4sPdRRf+hgOvpx5vzu+sbRzkSPVRHZmkcH0BjzY3V637ALlVz5PvOUSw8hR/KfUxAQRNeHOUpgchOm8F+PmF8TgXBYvLsJRlJMqq+GxC84URwAw02Sq+hgB8mJ585OZ4gGBp/WrYdFDA5blyihJun7+kihSf6ncmFkjSekU2ZEOppqvmKC6zxoymZcG0AigXhwpRGPTbngtswZVZatQT2zi8vqbES5KyupVjfKGU/cYEBSThssyU9pKrw1vlbuelugHK0W1EGChBcds+kygEBdSfPzZWSRN9TTelaqZp2qtWCC4fCYz50khD4B1ywTlgfxzsQ6Yo15CnvyCGttz5e9nFWFXZPDqzka9ZQGfSQv0gmD9LtV4rkAGh5kNQlijDTP8jKy2SKB5kkWdIyuywcyMzdWEpPk8RwWaK7QZ9JfpwfF8m3QpG0Q11sVn5RtH2QxmIbmYSnRUKBeuxZUOgRTfp2m4RO05heKqG0v1GpXoIsadQKg5x0pQt36GPV6EA/SHIg6QwFXCi54PVnRquSmJ0UbUMtGu2rjvxMyBVNX0CYmCiRfPs5mo3u+rzz+b4PZMMeJh4H8xN8qlwm3cdtJMnl3EgDBwG4uCrZbTskTyQWwieEupdjECGWB9KC3AyFa7m5jk2B4GiYdUYrur+Ud2wOfp021PR7UuvnKPEs74tOHqtKHgoOGXSOS7cU3MCc/XBWTn6aZyfv359m79nJcTZfTMqsqt6Vi3enJfvpR7LIJJ/kx2QH28/NTLh6v5Nqb1vXfnh527p6uP+2daXasLuA+h/euvreQCK/LW93dsZx2RYXtunb8vZtefu2vP1/Wd7Otv8JAAD//wA6cgz1HgAA
    parts: ""
  kind: Secret
  metadata:
    annotations:
      opgrade.dev/format: "1"
      opgrade.dev/summary: '{"installation":"widget","revision":3,"status":"succeeded","operation":"upgrade","version":"2.0.1","source":"widget-2.0.1.yaml","time":"2026-12-29T08:35:40.790881546Z","digest":"377a2bcd08f808d443d0027c57b756f8f78f721bcdcbe3bdf6c3724003ae73f7","rewrites":true}'
    creationTimestamp: "2026-12-29T08:35:40Z"
    labels:
      opgrade.dev/installation: widget
      opgrade.dev/revision: "3"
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
      time: "2026-12-29T08:35:41Z"
    name: opgrade.widget.v3
    namespace: opgrade-system
    resourceVersion: "480"
    uid: e71d77f1-b02d-409f-90cf-5ed9c3a16095
  type: opgrade.dev/revision
- apiVersion: v1
  data:
    content: H4sIAAAAAAAA/+yVT2/UPBDG7+/HeM7ZbJLqBTo3LnyCapEgHNx4nFpNbMv2bllW+e7IDoEWVSItf7SHHj32eJ75eR75hGtW1jPoBOH0jn3Q1oDAn8XoBi6t672QXEo+bA81CtxqI0F4r2XPEQVGjkKKKPINxtgoorYmpOWD3O8312VVVpgKjMKInuU7zYMMoI9rFaiccHV0DMKcvfsR39WptKL7uhT9pEzRo9pO0zQVUBQcd/Oxzg5279NOiutR9Lwsgv7CS8rcigchdF67xMU69rkgCG+dG44oEPWYNDdV82pTN5vm8qp6Qxf/08XlB0yfChiR9685OHvLmAPBiS5Fw411CdsibpGG3g4SBb6Jg+deh+iP5QKws+M2JW/tndnc5Xej1ygwN1An/ULFpP4vz4BkJfZDDCCcWijrRxFbUF20OIhhz6HNPDO8xyanKauyTgiezOmPYJr+e3HLGbplYBXXWsXzL0dgfvltYH9gTzP+ZQiaM/NKmzsscz8tqF3TUTZRiyfYbCXgZ/Gda93j+2KyszSZ1/3Napf1ntn8js/O7U/6Nz5by/iZiB9aLf9nXwMAAP//MR3Q7/4JAAA=
    parts: MQ==
  kind: Secret
  metadata:
    annotations:
      opgrade.dev/attachment: "1"
      opgrade.dev/format: "1"
    creationTimestamp: "2026-12-29T08:35:40Z"
    labels:
      opgrade.dev/installation: widget
      opgrade.dev/part: instances
      opgrade.dev/revision: "3"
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
            f:opgrade.dev/attachment: {}
            f:opgrade.dev/format: {}
          f:labels:
            .: {}
            f:opgrade.dev/installation: {}
            f:opgrade.dev/part: {}
            f:opgrade.dev/revision: {}
        f:type: {}
      manager: opgrade
      operation: Update
      time: "2026-12-29T08:35:40Z"
    name: opgrade.widget.v3.instances.1.0
    namespace: opgrade-system
    resourceVersion: "461"
    uid: f1ca040a-ae1a-41e5-a6ec-32651c4eaa94
  type: opgrade.dev/revision
- apiVersion: v1
  data:
    content: H4sIAAAAAAAE/7RYS2/jOBL+K0KdJeU5mYyAPmTT3bODTSdGkp0+BMaClsoyx3xoScqO2/B/XxRFSnas9PYMMKc4IlXPr6q+0hb07A8snYXiZQus4b+jsVwrKGB1BiksuaqggHsm0TasREhBomMVcwyKLQg2Q2Gh2EKjq8xi2RruNvmynaFR6NDmXJ+gmmtTIhRg0DrDS4cV7FJQTCIUsOZVjS6zG+tQwm6Xbg/tYA3HV4eKzLL58trmXJ/sG3fbWqflI1rdmhI/4pwr7siH9B1bWdO8MVEdmKIbNMxpA+nI1VUfoPP8LD+Ft47YHF+ZbATmuqkNqzCvcEW3bIMlFFuojW4bKGDsWgpkiaVrIfJfeVWjgxQEt+5f3Geje3bHLT1vRGuYgBhHCylYrupWMNM/9OpL3eB+KitIITgTsl9VPm5MTAxXDs2tFq0Mh39YrSbMLaCAnDzJLf+GwV4o4Kn7z228Dnq7RgO7dHv4omOutXnQOrwdQZdGAdYZruqj92WAXl4aZJTiZy7ROiabQdZNTWYFQyrmEHbTLqwR07ZcoPTw1Q2qm8lvv1889Y8qtKXhDQmHAm6SLtYJtwlLLLpEz5NGVzZxC+YSi2aFiVaYlFpok0MKjdENGsfRJ3G/oLbRqN65kOORg+goASG40tWpz2QAUnOgqmTB6O2RD4IrJMMdvrrE6cQu9DppVYUmcQtM1h5i+Uj0wbtFRhyG5Ss5P7yaCK2XNhF8iaNSuGQ1Hkt5XmDij7pgkjwfWtOqPKHDWIfJnAthE+4SrpL1AlXSKovjFkumWI0SlXtylPyjcHxdoFsEz3sFBkutSi6QEsttwpV1TJWYJ7+5pNJo36hF1UooXoI2qqRWdZormB6jGHyxHJlCPqpWztBQdsj3PHlQ+EbXXBvJHBRUVRfn1NS44pL0n/WahoKDtus6T84wh/XmWOs/9drHunde8pruHrn+BU391pjouD+DFB5WaAyv6Oe9VvSHtU5L5ng5Eohdb/Aemn1PIDPf4Fmrrh35M+5Q+h+HlwSz7tkwZX3jom5AgvqIUflnjkuyK5TRUHwSrQ24lOz1DlVN3e3i/Oer697M4bae+WKvfkVFw4HGS7EdNHHlri6HCtrLh0FmaZ6OVPngegzrs2nJ1s9MWPr7b7VUeq1GIhktPJK6S8Hgf1tusCKAeq/TqInOvDU0GTvv07EYDhAe8uQlFcCMYRtI4TVbtnHIZzSbMsmabIkbmiXd5enYrSBGsoZaWZwEo6URDofuQI2POvHacOdQJXPtW24QGXPVx6Y3fvRJl04onGmRAqSNB0P4t52ZwCc86vpM7Xa76Y7G2n5nP6BKT2hWvMSbstStogG938tpuvdTeZ9n0IH1BCsO8sy+R4jMjJU5a91CG/7Nj8FRViRa69A8akFI+gEjCDmtIH87Jvgr8RSfzTGmMiUsWc+4/J1uiFh6vkIz88/qnrhACmvmygUNSP93GmL4l5SchHRMPYHpdL0nljWNN2ovnS9QYSP0hoaEP/u+wZ5rUAzfUwEp4AqVi+SU7DpQ153S417T/xVaam0qrvbTSwIO5ApkFg/ldiHvpbcNtUCY7mK8I9Mq/jyK/sFVRaSMeofrNwAC7oDZOFM8mLTAR5xTbbOmS/T31A7LxiFy31dg273VJdDlo+p75/WOEb5TccfB2l83goofikMmkRYeIuVkyDv60n43aLQJqxhdh4Lq1nD/Ph1BcX16fZrSEHS61MT6n28nNHaYqdFNtCGeEHUS77UosKRVpqDt7gfXnt1xh6MyOli6PvYl9CYQol8J/9Y1a4Dad1M5hNZgI3jJLBBt2g+LpIZ09+etprFi91hWGEOPGKqPpg7KRgQWut+B/0KMvLZA/EutHOMKDXXZLTBT0w/IItqyGVdVxqrKoLUfPGYghSz7xppM6DoTuELxgas5FV2WCWQVmswjhXoMqpX/GhAgOHn4+J/7my+fniY3t59oZ2Sixc9GS8LUnKOoQpX732FHjN7mJKSDfYcq+h8KeJh8erx5fnj0kqPQsT4yTeP6AAZrbp3Z9At2qeVJN3dOYuPJZkYvURXdbt5BAwpa9OJGT3VE4doOYezqpiutYF+soaNaI4P2mvAWBJecBG5BotRmAwX8dHb+hVP+iYmh7U7LpoUCzk6lr5dw8+qSLhJKsft0cqsVbWkUWiaEXk8MX3GBNX6yJRN+GkAxJ3qY0sbHZlxwF5bNyuiGON/N3R3NV2Ke1YMSm0et3WcuMBAKT3F25IfSFT75tGu/5A2Mjj6xaAsFCK7aV3JlxEDTqht7rxXJ76SmdK3UspkYPefCk/FYFq0iIv4R56wVroPzAVO6Z5Iy1eVzqO4dMa4ujx2MCqiCjBSw8qF/iV+xKGzx8wp1rGGmHLQrynEUFvSF2HSKxnCY0vinrx9UhLmJzYRoTODIe592/lbdsal0n2GGXvBCbn2IhTDNe5TmEYZ5QCjlfoYL/zFpCzP203V59sssO7+8vMou2flpNpuflVlVXZTzi6uS/fIzQgFn+Vl+Crvd/wIAAP//Lnl58jIUAAA=
    parts: ""
  kind: Secret
  metadata:
    annotations:
      opgrade.dev/format: "1"
      opgrade.dev/summary: '{"installation":"widget","revision":4,"status":"failed","operation":"upgrade","version":"2.1.0","source":"broken-2.1.0.yaml","time":"2026-12-29T08:35:41.173004513Z","digest":"b61bd0dd755e2c0bb65af7eef205423e7ca0bd1c201e3dd25be11f0d7f5d5556","error":"timed
        out: Deployment/widget-system/widget-operator is not ready: pod widget-operator-373c43d5
        cannot pull the image registry.example.com/widget/operator-broken:2.1.0 (ImagePullBackOff)
        (Available: 0/2)"}'
    creationTimestamp: "2026-12-29T08:35:41Z"
    labels:
      opgrade.dev/installation: widget
      opgrade.dev/revision: "4"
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
      time: "2026-12-29T08:35:46Z"
    name: opgrade.widget.v4
    namespace: opgrade-system
    resourceVersion: "490"
    uid: 94d4765b-3b3e-44f7-b0fb-a89ff05278a7
  type: opgrade.dev/revision
- apiVersion: v1
  data:
    content: H4sIAAAAAAAE/7RYX2/jNhL/KsI8S0qySdNUQB9y2d1ecdnESHLdh8A40ORYZsM/OpJy4hr+7oehKMmO7b1tgT7FEan5+5uZ32gNdvY78uChel4Da+Rv6Ly0BipYnkEOL9IIqOCOafQN4wg5aAxMsMCgWoNiM1QeqjU0VhQeeetkWJUv7QydwYC+lPYEzdw6jlCBQx+c5AEFbHIwTCNU8CpFjaHwKx9Qw2aTr3ftYI3Et4CGzPLly5UvpT3ZNu6m9cHqB/S2dRw/4lwaGciH/IitrGnemWh2TLENOhasg/zA1eUQoPPytDyF9474Et+YbhSWtqkdE1gKXNIt3yCHag21s20DFRy6lgNZ4ulaivxXKWoMkIOSPvxLxmx0z26lp+eNah1T0MfRQw5emrpVzA0Po3puG9xOpYAckjMp+0LEuDE1cdIEdDdWtTod/u6tmbCwgApKH1hofZleTkZDBT12cgirqMsHJ00Nm3y9875OCCq5Q0aZepIafWC6GWVd1zjKESwgbKZddHpoer5AHVFoGzTXk19/O38cHgn03MmGhEMF11kXskz6jGUeQ2bnWWOFz8KChcyjW2JmDWbcKutKyKFxtkEXJMZcbNfFes+5lKoDB72jlM8Ukq7cYkISHpodVZwlo9d7PihpkAwP+BayYDO/sK9ZawS6LCwwe41IKceoDdGH6BYZsRuWr+T8+GqmrH3xmZIveFCK1KzGfSlPC8ziURdMkhdD61pTZnTYl1M2l0r5TIZMmux1gSZrjcfDFmtmWI0aTXgMlPy9cHxdYFgkzwcFDrk1XCqkxEqfSeMDMxzL7NeQCYv+nVo0rYbqOWmjgmhNp1nAdB/F0HYV/RgcC1iv9q36p32NARgs0rKmu3v2fEFX4xFr4hnkcL9E56Sgn3fW0B/WBqtZkPyAdZvB3i2IxUIlM9+BzJqu1OOZDKjjj91Livnw5JjxsSlQiZKguXWaBahiTRZBarIrYXsEnEbvE1g0e7tFU1PnOP/w4+XVYOZ4285iBYpf0FDjpdZdrUdN0oTLixHW1JpqdFRCDpmnWXWg9EbX+yQ/uZZs/cyUp7//Ni/GvpoDkewt3JO6ycHhf1vpUBBqotd5r4nOojU0dTrv80MxHHE15ilKqoA5x1aQw1vx0vYDtKC+X2jWFC+4oj7dXZ4eupXEaNZQcPr2vFc6VJPpcCxZ6kbUHl+dDAFNNrexDyaRfa6G2AzGH3zSpROq4FqkAFkXwZD+bWcuzeqIuiFTm81muqFZsd1ud2jII7ql5HjNuW0NDb/tBkuTc5h42zOcDnwkL/2QLPwxsuFmjJesDQvr5B9xNh1kHKr1Ad2DVYSk7zCCkNMq8rdjWb8QB4jZPMQCpoQlH9lMvNN1dk/Pl+hm8Vk9kALI4ZUFvqCpFf9OUwz/kpKTlI5pJAedrmNiWdNEo7bS+QwCG2VX1Lnj2bcNjgSAYnhMBeSASzShJ35k14667pQeD5r+r1BurRPSbKeXBOzIVcg87srtQj5Ib5tIS6abPt49/an+PIr+IY0gpkS9IwzsmoA7YrafKRFMVuEDzqm2WdMl+ltqRyK/i9zjCny7tRYkKrpXfUde72jakYrbD9Y2lU8qvisOhUZaJojwkiFH9OUD726sS2sOXYeK6tbJ+D4dQXV1enWa0xAMllti1E83Exo7zNUYJtbR1Ot1Ehn1qJDTmlDR5vSdK8Vmv8NRGe0sNB+HEnoXCDWsW3/rCjNC7ZupHEPrsFGSMw/VWb4TFk0N6fbPW01jxW+xrDSGHjBVH00d1I1K1HC7A/+FGEVtiY1zawKTBh112TUwV9MPKHq0FTNpRMGEcOj9zxEzkENR/MGaQtm6ULhE9bM0cyq6olDIBLoiIoV6DJpl3LQTBCf3H/9zd/3l0+Pk+uYT7WNMtfjZWU2YmktUIlV5/J32r97bkoR0sO9QRf9DBfeTTw/XT/cPUXIv9FAfmeY9pweHtfTBrYbllVt90s2dk77xVN3C22ECKlq7+jWZCojitB7j1xVMV1PJsL549oqMLNnqvmtQUksSuAaN2roVVPDD2YcvkhJPFAx9d8qbFio4O9WxUNLNywu6SPDE7nvEjTW0M1FMmVL2deLkUiqs8ZPnTMUxANWceGFO+xebSSVDWv2Esw2RvevbWxqsRDnFvVGrB2vDZ6kwMYnIbTbkh7ECH2O+bVy5RipH3y2shwqUNO0buXLAQNeaa39nDcnvpFJFcW51M3F2LlVk4X09tIYY+Eecs1aFDsc7FOmOacpUl8ixrDdEtbo8dvipQCQZOaCIoX/uPw1R2PpvFtSqxmGy06cox72wpC/FplN0CIA5zX36pEDVV7q+ixB/SeR463vJ36q77yZltGRsAs/k1s99BUzLAaVlD8MyIZRyP8NF/EKzhhn74Yqf/TQrPlxcXBYX7MNpMZuf8UKIcz4/v+Tspx8RKjgrz8pT2Gz+FwAA///IF42WhxMAAA==
    parts: ""
  kind: Secret
  metadata:
    annotations:
      opgrade.dev/format: "1"
      opgrade.dev/summary: '{"installation":"widget","revision":5,"status":"succeeded","operation":"upgrade","version":"3.0.0","source":"widget-3.0.0.yaml","time":"2026-12-29T08:35:46.726168886Z","digest":"e53c7412a4da618c14efcd857ef27a286d43336162a83f7ee9238deb9872288f"}'
    creationTimestamp: "2026-12-29T08:35:46Z"
    labels:
      opgrade.dev/installation: widget
      opgrade.dev/revision: "5"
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
      time: "2026-12-29T08:35:46Z"
    name: opgrade.widget.v5
    namespace: opgrade-system
    resourceVersion: "500"
    uid: 37379efe-6341-4402-b6fc-a0c223e1c344
  type: opgrade.dev/revision
kind: List
metadata:
  resourceVersion: ""
