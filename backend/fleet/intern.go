package fleet

import "unique"

// intern returns a copy of text that its equals share. Most of a fleet's labels and conditions are the same few words.
func intern(text string) string { return unique.Make(text).Value() }

func internLabels(labels map[string]string) map[string]string {
	for key, value := range labels {
		labels[intern(key)] = intern(value)
	}
	return labels
}

func (all Conditions) interned() Conditions {
	kept := make(Conditions, len(all))
	for i, c := range all {
		kept[i] = Condition{intern(c.Type), intern(c.Status), intern(c.Reason), intern(c.Message), c.Since}
	}
	return kept
}
