annotations:
  operators.operatorframework.io.bundle.mediatype.v1: registry+v1
  operators.operatorframework.io.bundle.package.v1: gadgets
  operators.operatorframework.io.bundle.channels.v1: 1.0
