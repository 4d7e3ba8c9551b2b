package plan

import "opgrade.dev/opgrade/internal/release/merge"

// Method returns the kind of request that writes the object. The dry run and the write both go by it.
func (c *Change) Method() merge.Method { return c.Result.Method(c.input.Definitions) }
