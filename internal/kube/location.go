package kube

import "fmt"

// Location is the place in a file where an object is written.
type Location struct {
	Object ID     `json:"object"`
	File   string `json:"file"`
	// Line is the object's first line. It is zero if the text was generated, as that of a kustomization is.
	Line int `json:"line,omitempty"`
}

// String returns FILE:LINE, or FILE alone if the line is unknown.
func (l Location) String() string {
	if l.Line == 0 {
		return l.File
	}
	return fmt.Sprintf("%s:%d", l.File, l.Line)
}

// Locations says where objects were read from. The key is a pointer, because objects from different files may share
// an ID. An object has several locations if identical copies of it were read.
type Locations map[*Object][]Location
