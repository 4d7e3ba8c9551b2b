package manifest

import (
	"fmt"
	"io"
)

// TooLargeError reports that input exceeded its size limit.
type TooLargeError struct {
	// Limit is in bytes.
	Limit int64
}

func (e TooLargeError) Error() string {
	size := fmt.Sprintf("%d bytes", e.Limit)
	if e.Limit%(1<<20) == 0 {
		size = fmt.Sprintf("%d MiB", e.Limit>>20)
	}
	return "too large: the size limit is " + size + "; check that this is the right source"
}

// Budget is a limit on the total bytes that several readers may read. It is not safe for concurrent use.
type Budget struct{ limit, spent int64 }

// NewBudget returns a budget of limit bytes.
func NewBudget(limit int64) *Budget { return &Budget{limit: limit} }

// Spend counts n bytes against the budget, and returns a TooLargeError if that exceeds the limit.
func (b *Budget) Spend(n int64) error {
	if n > b.limit-b.spent {
		b.spent = b.limit + 1
		return TooLargeError{Limit: b.limit}
	}
	b.spent += n
	return nil
}

// Reader returns a reader that counts the bytes read from r against the budget. Unlike io.LimitReader, it returns an
// error at the limit, so that truncated input is never mistaken for complete input.
func (b *Budget) Reader(r io.Reader) io.Reader { return budgetReader{r, b} }

type budgetReader struct {
	reader io.Reader
	budget *Budget
}

func (s budgetReader) Read(p []byte) (int, error) {
	n, err := s.reader.Read(p)
	if over := s.budget.Spend(int64(n)); over != nil {
		return 0, over
	}
	return n, err
}
