// Package kube holds the basic types and functions for Kubernetes objects that every other package uses. It does
// not contact a cluster.
//
// Start with Object and ID in id.go. The other main parts are:
//
//   - fields.go, which reads the fields of unstructured objects;
//   - normalize.go, which puts a manifest into the form that is compared and applied;
//   - order.go, which gives the order in which objects are written;
//   - api.go, which describes the kinds that a cluster serves;
//   - secret.go, which keeps Secret values out of messages.
//
// The client for the API server is in the subpackage cluster.
package kube
