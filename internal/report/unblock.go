package report

import (
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/text"
)

// unblockFlags returns the flags that override the plan's blocks. needsFix is true if some block has no such flag.
func unblockFlags(p *plan.Plan, acceptOnly bool) (flags []string, needsFix bool) {
	decides := p.Operation != plan.Check // The commands that only check have no --keep, --take or --adopt.
	adopt, acceptable := false, map[check.Name]int{}
	for _, f := range p.Findings {
		if f.Severity == check.Block && !f.Final {
			acceptable[f.Check]++
		}
	}
	for _, f := range p.Findings {
		switch all := "--accept " + string(f.Check); {
		case f.Severity != check.Block:
		case acceptOnly && (f.Final || f.Check == check.Conflict || f.Check == check.ForeignOwner):
			needsFix = true
		case f.Check == check.Conflict && decides:
			id := text.Shell(strings.TrimPrefix(f.ID, string(check.Conflict)+":"))
			flags = append(flags, "--keep "+id, "  or --take "+id)
		case f.Check == check.ForeignOwner && decides:
			adopt = true
		case f.Final:
			takes := refusedEdits(p, f)
			flags, needsFix = append(flags, takes...), needsFix || takes == nil
		case acceptable[f.Check] <= namedObjects:
			flags = append(flags, "--accept "+text.Shell(f.ID))
		case !slices.Contains(flags, all):
			flags = append(flags, all)
		}
	}
	if adopt {
		flags = append(flags, "--adopt")
	}
	return flags, needsFix
}

// refusedEdits returns a --take flag for each edit that makes the API server reject the finding's object.
func refusedEdits(p *plan.Plan, f check.Finding) []string {
	var flags []string
	for _, e := range p.Edits {
		if e.Refused && f.ID == check.NewID(check.Rejected, e.Object.String()) {
			flags = append(flags, "--take "+text.Shell(e.ID))
		}
	}
	return flags
}

// advice returns the sentence that introduces a blocked plan's flags.
func advice(flags []string, needsFix bool) string {
	switch {
	case needsFix && len(flags) == 0:
		return "Blocked. No flag overrides this: fix what the findings report."
	case needsFix:
		return "Blocked. Some blocks must be fixed; these flags override the others:"
	}
	return "Blocked. Fix what the findings report, or decide with these flags:"
}
