package manifest

import (
	"fmt"
	"io"
)

// TooLargeError says that input went past its limit.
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

// Budget is a number of bytes that several readers share. It is not for concurrent use.
type Budget struct{ limit, spent int64 }

// NewBudget returns a budget of limit bytes.
func NewBudget(limit int64) *Budget { return &Budget{limit: limit} }

// Spend counts n bytes, and returns a TooLargeError once the limit is passed.
func (b *Budget) Spend(n int64) error {
	if n > b.limit-b.spent {
		b.spent = b.limit + 1
		return TooLargeError{Limit: b.limit}
	}
	b.spent += n
	return nil
}

// Reader returns a reader that spends what it reads from r. Unlike io.LimitReader it fails at the limit,
// so that a part is never taken for the whole.
func (b *Budget) Reader(r io.Reader) io.Reader { return spender{r, b} }

type spender struct {
	reader io.Reader
	budget *Budget
}

func (s spender) Read(p []byte) (int, error) {
	n, err := s.reader.Read(p)
	if over := s.budget.Spend(int64(n)); over != nil {
		return 0, over
	}
	return n, err
}
