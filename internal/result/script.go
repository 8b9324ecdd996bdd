package result

// Script is what was read from the output of a watched program.
type Script struct {
	// StepsPerSecond is steady: it leaves out start-up and evaluations.
	StepsPerSecond *float64 `json:"steps_per_second"`
	LastLoss       *float64 `json:"last_loss"`
	// Metrics has the last value of each of the user's patterns, other than step and loss.
	Metrics map[string]*float64 `json:"metrics,omitzero"`
	// Form names the kind of output that was recognised, such as "tqdm". Notes say what was not, with the remedy.
	Form  string   `json:"output_form,omitzero"`
	Notes []string `json:"output_notes,omitzero"`
}
