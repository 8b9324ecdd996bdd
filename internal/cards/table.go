package cards

// A source is where a figure is published.
type source string

const (
	// Most of these quote NVIDIA's datasheets and architecture papers.
	techPowerUp   source = "techpowerup.com/gpu-specs, as quoted by others"
	mlEngineering source = "github.com/stas00/ml-engineering, compute/accelerator/README.md"
	lightning     source = "github.com/Lightning-AI/pytorch-lightning, src/lightning/fabric/utilities/throughput.py"
	llmC          source = "github.com/karpathy/llm.c, llmc/mfu.h"
	nanochat      source = "github.com/karpathy/nanochat, nanochat/common.py"
	// derived stands for no source: the figure follows from the card's multiprocessors and boost clock.
	derived source = "derived"
)

// A figure is a dense rate, without sparsity and with fp32 accumulation. It is 0 for a precision that the card lacks.
type figure struct {
	teraFLOPs float64
	source    source
}

// A model is a whole card as it is sold. half is its rate in fp16 and, where it has that, in bf16.
type model struct {
	compute, multiprocessors int
	fp32, tf32, half         figure
}

var (
	a100    = model{80, 108, figure{19.5, lightning}, figure{156, lightning}, figure{312, lightning}}
	h100SXM = model{90, 132, figure{66.9, lightning}, figure{495, mlEngineering}, figure{989, mlEngineering}}
)

// models goes by the driver's whole name for a card, without "NVIDIA ": L4, L40 and L40S differ, as do A10 and A10G.
var models = map[string]model{
	"Tesla M60":            {52, 16, figure{4.8, techPowerUp}, figure{}, figure{}}, // one of the board's two GPUs
	"Tesla P100-PCIE-16GB": {60, 56, figure{9.5, techPowerUp}, figure{}, figure{}},
	"GeForce GTX 1070":     {61, 15, figure{6.5, techPowerUp}, figure{}, figure{}},

	"Tesla V100-PCIE-32GB": {70, 80, figure{14.1, techPowerUp}, figure{}, figure{112, lightning}},
	"Tesla V100-SXM2-16GB": {70, 80, figure{15.7, lightning}, figure{}, figure{125, lightning}},
	"Tesla T4":             {75, 40, figure{8.1, lightning}, figure{}, figure{65, lightning}},

	"A100-PCIE-40GB": a100,
	"A100 80GB PCIe": a100,
	"A100-SXM4-40GB": a100,
	"A100-SXM4-80GB": a100,

	// Lightning lists the figures of the A10's datasheet under the A10G's name.
	"A10":              {86, 72, figure{31.2, lightning}, figure{62.5, lightning}, figure{125, lightning}},
	"A10G":             {86, 80, figure{35, derived}, figure{35, derived}, figure{70, derived}},
	"RTX A6000":        {86, 84, figure{38.7, lightning}, figure{77.4, lightning}, figure{155, derived}},
	"GeForce RTX 3090": {86, 82, figure{35.6, lightning}, figure{35.6, lightning}, figure{71, nanochat}},

	"L4":                      {89, 58, figure{30.3, lightning}, figure{60, lightning}, figure{121, lightning}},
	"L40S":                    {89, 142, figure{91.6, mlEngineering}, figure{183, mlEngineering}, figure{362, mlEngineering}},
	"RTX 6000 Ada Generation": {89, 142, figure{91.1, techPowerUp}, figure{182, derived}, figure{364, derived}},
	"GeForce RTX 4090":        {89, 128, figure{82.6, lightning}, figure{82.6, llmC}, figure{165, llmC}},

	"H100 PCIe":      {90, 114, figure{51.2, lightning}, figure{378, llmC}, figure{756, llmC}},
	"H100 NVL":       {90, 132, figure{60.3, techPowerUp}, figure{418, derived}, figure{835, nanochat}},
	"H100 80GB HBM3": h100SXM,
	"H200":           h100SXM,

	"B200":                {100, 148, figure{74.5, techPowerUp}, figure{1125, mlEngineering}, figure{2250, mlEngineering}},
	"GeForce RTX 5070 Ti": {120, 70, figure{43.9, techPowerUp}, figure{43.9, derived}, figure{87.9, derived}},
	"GeForce RTX 5090":    {120, 170, figure{105, techPowerUp}, figure{105, derived}, figure{210, nanochat}},
}

// An architecture is the FLOPs that one multiprocessor does in a clock cycle. They follow from the models above.
type architecture struct {
	fp32, tf32, half float64
	// tensorClock is the share of the boost clock at which the tensor cores are rated.
	tensorClock float64
	// halvedOnGeForce marks those whose consumer cards accumulate in fp32 at half the rate.
	halvedOnGeForce bool
}

// architectures goes by compute capability.
var architectures = map[int]architecture{
	52:  {fp32: 256},
	60:  {fp32: 128},
	61:  {fp32: 256},
	70:  {128, 0, 1024, 1, false},
	75:  {128, 0, 1024, 1, true},
	80:  {128, 1024, 2048, 1, false},
	86:  {256, 512, 1024, 1, true},
	89:  {256, 512, 1024, 1, true},
	90:  {256, 2048, 4096, 1830.0 / 1980, false}, // as on the H100 SXM
	100: {256, 4096, 8192, 1856.0 / 1965, false}, // as on the B200
	120: {256, 512, 1024, 1, true},
}
