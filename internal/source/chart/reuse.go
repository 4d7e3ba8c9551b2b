package chart

import (
	"fmt"

	"helm.sh/helm/v4/pkg/chart/common/util"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
)

// Previous is what Helm's record says about the revision that an upgrade starts from.
type Previous struct {
	// Chart is the stored chart, which has no subcharts.
	Chart *helmchart.Chart
	// Values are the values that the user gave, which the record calls config.
	Values Values
}

// Mode says how an upgrade combines the given values with those of the previous revision.
type Mode int

const (
	// ResetThenReuse puts the given values over the previous values, and those over the new chart's defaults.
	ResetThenReuse Mode = iota
	// HelmDefault is what Helm does without a flag. It keeps the previous values only if no value at all is given.
	HelmDefault
	// Reuse is like ResetThenReuse, but also keeps the previous chart's defaults, such as its image tag.
	Reuse
	// Reset drops the previous values.
	Reset
)

// combine returns the user's values for the new revision, and the defaults that replace the new chart's, if any do.
func (m Mode) combine(given Values, previous *Previous) (values, defaults Values, err error) {
	given = copyValue(given)
	if previous == nil || m == Reset || m == HelmDefault && len(given) > 0 {
		return given, nil, nil
	}
	if m == Reuse && previous.Chart != nil {
		if defaults, err = util.CoalesceValues(previous.Chart, previous.Values); err != nil {
			return nil, nil, fmt.Errorf("reading the values of the previous revision: %w", err)
		}
	}
	return util.CoalesceTables(given, copyValue(previous.Values)), defaults, nil
}
