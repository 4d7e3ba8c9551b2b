package plan

import "opgrade.dev/opgrade/internal/release/merge"

// Method returns the kind of request that writes the object. The dry run and the real write both use it.
func (c *Change) Method() merge.Method { return c.Result.Method(c.input.Definitions) }
