// Package presets says what to run: it reads and checks workload files, the
// built-in ones and the user's own alike.
package presets

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"time"
)

// Preset is a workload, with every default filled in. Get one from Load or Parse.
type Preset struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// File is where the preset came from, for messages, and TOML is its text.
	File  string `json:"file"`
	TOML  string `json:"toml"`
	Model Model  `json:"model"`
	Data  Data   `json:"data"`
	Train Train  `json:"train"`
}

// Model is a network: a built-in one, a list of layers, or a transformer.
type Model struct {
	Builtin string  `json:"builtin,omitzero"` // inception-v3, resnet-50
	Input   [3]int  `json:"input"`            // channels, height, width
	Init    string  `json:"init"`             // torch, glorot, he
	Loss    string  `json:"loss"`             // cross-entropy, binary-cross-entropy
	Layers  []Layer `json:"layers,omitzero"`
	// Transformer is set only for a language model, and the other fields only for a CNN.
	Transformer Transformer `json:"transformer,omitzero"`
}

// The families of transformers.
const (
	GPT2  = "gpt2"
	Llama = "llama" // RMS norm, rotary positions, SwiGLU, and grouped keys and values
)

// Transformer is a language model that predicts each next token.
type Transformer struct {
	Family  string `json:"family"`
	Depth   int    `json:"depth"`
	Heads   int    `json:"heads"`
	KVHeads int    `json:"kv_heads"`
	Width   int    `json:"width"`
	Hidden  int    `json:"hidden"`
	Context int    `json:"context"`
	// Vocabulary is 0 if it is the data's.
	Vocabulary int     `json:"vocabulary,omitzero"`
	Dropout    float64 `json:"dropout,omitzero"`
	Bias       bool    `json:"bias,omitzero"`
	// Tied has the head share the weights of the tokens' embedding.
	Tied        bool    `json:"tied,omitzero"`
	NormEpsilon float64 `json:"norm_eps"`
	RopeTheta   float64 `json:"rope_theta,omitzero"`
}

// IsTransformer says whether the preset's model is a language model.
func (p Preset) IsTransformer() bool { return p.Model.Transformer.Family != "" }

// Layer is one entry in a list of layers. Pairs are height, then width.
type Layer struct {
	Type string `json:"type"` // conv, dense, batchnorm, maxpool, avgpool, globalpool, dropout
	// Outputs counts filters or units. In a dense layer, 0 means one for each class.
	Outputs int     `json:"outputs,omitzero"`
	Kernel  [2]int  `json:"kernel,omitzero"`
	Stride  [2]int  `json:"stride,omitzero"`
	Padding [2]int  `json:"padding,omitzero"`
	Bias    bool    `json:"bias,omitzero"`
	ReLU    bool    `json:"relu,omitzero"`
	Rate    float64 `json:"rate,omitzero"`
	Epsilon float64 `json:"epsilon,omitzero"`
	// Line is the layer's place in the file.
	Line int `json:"line,omitzero"`
}

// Data is the dataset that a preset uses unless told otherwise, and how samples are prepared.
type Data struct {
	Source string `json:"source"`
	// Classes is the class count where no dataset gives one, as with synthetic data. To a transformer it is the vocabulary.
	Classes int `json:"classes"`
	// Mean and Std have one value for each input channel, and apply to pixels scaled to 0..1.
	Mean    []float64 `json:"mean"`
	Std     []float64 `json:"std"`
	Augment Augment   `json:"augment,omitzero"`
	Series  Series    `json:"series"`
}

// Augment is a random affine map, with the meanings of Keras's ImageDataGenerator.
// The zero value changes nothing.
type Augment struct {
	RotationDegrees float64 `json:"rotation,omitzero"`
	WidthShift      float64 `json:"width_shift,omitzero"`
	HeightShift     float64 `json:"height_shift,omitzero"`
	ShearDegrees    float64 `json:"shear,omitzero"`
	Zoom            float64 `json:"zoom,omitzero"`
	HorizontalFlip  bool    `json:"horizontal_flip,omitzero"`
}

// Series says how a time series is cut into windows, and how a window with no
// label gets its class from the trend that follows it. Columns count from 1.
type Series struct {
	Window      int     `json:"window"`
	Horizon     int     `json:"horizon"`
	HighColumn  int     `json:"high_column"`
	LowColumn   int     `json:"low_column"`
	ValueColumn int     `json:"value_column"`
	Move        float64 `json:"move"`
	Setback     float64 `json:"setback"`
}

// Train is how a preset trains. It has at least one of Epochs, Steps and Duration.
type Train struct {
	Batch     int           `json:"batch"`
	Epochs    int           `json:"epochs,omitzero"`
	Duration  time.Duration `json:"duration,omitzero"`
	Optimizer Optimizer     `json:"optimizer"`
	// LearningRateDecay multiplies the learning rate after each epoch.
	LearningRateDecay float64 `json:"lr_decay"`
	// Precision is what --precision auto means on a GPU: fp32, tf32, bf16, fp16, mixed, or empty for no preference.
	Precision string `json:"precision,omitzero"`

	Steps int64 `json:"steps,omitzero"`
	// The learning rate climbs for WarmupSteps. Unless FinalLearningRate is nil, it then falls to that by a cosine, at Steps.
	WarmupSteps       int64    `json:"warmup_steps,omitzero"`
	FinalLearningRate *float64 `json:"final_lr,omitzero"`
	// Clip is the most that the norm of all the gradients may be, or 0 for no limit.
	Clip float64 `json:"clip,omitzero"`
}

// Optimizer is one of PyTorch's optimizers.
type Optimizer struct {
	Type         string  `json:"type"` // sgd, adadelta, rmsprop, adam, adamw
	LearningRate float64 `json:"lr"`
	Momentum     float64 `json:"momentum,omitzero"` // SGD's momentum, Adam's first beta
	Decay        float64 `json:"decay,omitzero"`    // Adadelta's rho, RMSprop's alpha, Adam's second beta
	Epsilon      float64 `json:"eps,omitzero"`
	WeightDecay  float64 `json:"weight_decay,omitzero"` // AdamW's, of matrices and filters only
}

// Digest identifies the work that a preset describes. It ignores the name, the
// description and how the file is laid out.
func (p Preset) Digest() string {
	work := Preset{Model: p.Model, Data: p.Data, Train: p.Train}
	work.Model.Layers = nil
	for _, layer := range p.Model.Layers {
		layer.Line = 0
		work.Model.Layers = append(work.Model.Layers, layer)
	}
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode(work) // plain data with finite numbers
	return hex.EncodeToString(hash.Sum(nil)[:8])
}
