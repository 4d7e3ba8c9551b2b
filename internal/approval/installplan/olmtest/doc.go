// Package olmtest provides OLM for tests: either a small test double that uses OLM's real CRDs, or a real OLM. Start
// with Start and OLM.Publish.
//
// The double resolves one namespace at a time, creates InstallPlans, executes the approved ones, and replaces each CSV
// with the next. Its own test compares it with objects recorded from OLM v0.46.0. It creates no RBAC objects, copies
// no CSVs, and has a single channel, "stable".
package olmtest
