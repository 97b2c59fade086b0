package netpol

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// Selector is a label selector. The zero value selects everything.
type Selector struct {
	metav1.LabelSelector
	expressions labels.Selector
}

// NewSelector prepares a selector that the API server has validated. Nil selects everything.
func NewSelector(from *metav1.LabelSelector) Selector {
	if from == nil {
		return Selector{}
	}
	s := Selector{LabelSelector: *from}
	if len(from.MatchExpressions) > 0 {
		// Only the expressions go through the library: it validates every label again, which is slow.
		var err error
		if s.expressions, err = metav1.LabelSelectorAsSelector(&metav1.LabelSelector{MatchExpressions: from.MatchExpressions}); err != nil {
			s.expressions = labels.Nothing()
		}
	}
	return s
}

// Selecting returns the selector that asks for all of these labels.
func Selecting(set map[string]string) Selector {
	return Selector{LabelSelector: metav1.LabelSelector{MatchLabels: set}}
}

// Matches reports whether an object with these labels is selected.
func (s Selector) Matches(set map[string]string) bool {
	return labels.ValidatedSetSelector(s.MatchLabels).Matches(labels.Set(set)) && (s.expressions == nil || s.expressions.Matches(labels.Set(set)))
}

// Empty reports whether s selects everything.
func (s Selector) Empty() bool { return len(s.MatchLabels) == 0 && len(s.MatchExpressions) == 0 }

// String returns s as kubectl's --selector takes it.
func (s Selector) String() string {
	text := labels.Set(s.MatchLabels).String()
	if s.expressions != nil {
		text += "," + s.expressions.String()
	}
	return strings.Trim(text, ",")
}

// onlyAbout reports whether s looks at no label but key.
func (s Selector) onlyAbout(key string) bool {
	for other := range s.MatchLabels {
		if other != key {
			return false
		}
	}
	return !slices.ContainsFunc(s.MatchExpressions, func(e metav1.LabelSelectorRequirement) bool { return e.Key != key })
}
