package chart

import (
	"helm.sh/helm/v4/pkg/chart/common/util"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
)

// validate checks the merged values against the schemas of the chart and its subcharts.
func validate(c *helmchart.Chart, values Values) error {
	return util.ValidateAgainstSchema(c, values)
}
