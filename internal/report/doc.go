// Package report prints plans, lists and progress as text, JSON or Markdown, and plans also as a page of HTML.
//
// Start with Printer, which has a method for each kind of result. Those methods decide what is shown; for a plan, they
// build a PlanView, which fold.go shortens to fit a screen. A Renderer then adds the markup of one format. Names, values
// and messages come from releases and clusters, so the Renderer also escapes them.
package report
