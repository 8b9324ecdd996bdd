package cards

// A source is where a figure is published.
type source string

const (
	// Most of these quote NVIDIA's datasheets and architecture papers.
	techPowerUp   source = "techpowerup.com/gpu-specs" // as quoted by others
	mlEngineering source = "github.com/stas00/ml-engineering"
	lightning     source = "github.com/Lightning-AI/pytorch-lightning, src/lightning/fabric/utilities/throughput.py"
	llmC          source = "github.com/karpathy/llm.c, llmc/mfu.h"
	nanochat      source = "github.com/karpathy/nanochat, nanochat/common.py"
	// These are measurements.
	bestShapes       source = "github.com/mag-/gpu_benchmark"
	deviceBenchmarks source = "github.com/chsasank/device-benchmarks"
	gpuFryer         source = "github.com/huggingface/gpu-fryer"
	mainHorse        source = "main-horse.github.io/posts/5090-mm-perf"
	// derived stands for no source: the figure follows from the card's multiprocessors and boost clock.
	derived source = "derived"
)

// A figure is 0 where the card has none. Rates are in TFLOP/s: dense, without sparsity, and with fp32 accumulation.
type figure struct {
	value  float64
	source source
}

// A model is a whole card as it is sold. half is its rate in fp16 and, where it has that, in bf16.
type model struct {
	compute, multiprocessors int
	fp32, tf32, half         figure
	// bandwidth is its memory's, in GB/s, and product the measured rate of cuBLAS in half precision.
	bandwidth, product figure
	pcie               int // the generation
}

// models goes by the driver's whole name for a card, without "NVIDIA ": L4, L40 and L40S differ, as do A10 and A10G.
var models = map[string]model{
	"Tesla M60":            {52, 16, figure{4.8, techPowerUp}, figure{}, figure{}, figure{160, techPowerUp}, figure{}, 3}, // one of the board's two GPUs
	"Tesla P100-PCIE-16GB": {60, 56, figure{9.5, techPowerUp}, figure{}, figure{}, figure{732, techPowerUp}, figure{}, 3},
	"GeForce GTX 1070":     {61, 15, figure{6.5, techPowerUp}, figure{}, figure{}, figure{256, techPowerUp}, figure{}, 3},

	"Tesla V100-PCIE-32GB": {70, 80, figure{14.1, techPowerUp}, figure{}, figure{112, lightning}, figure{900, techPowerUp}, figure{}, 3},
	"Tesla V100-SXM2-16GB": {70, 80, figure{15.7, lightning}, figure{}, figure{125, lightning}, figure{900, techPowerUp}, figure{96, bestShapes}, 3},
	"Tesla T4":             {75, 40, figure{8.1, lightning}, figure{}, figure{65, lightning}, figure{320, techPowerUp}, figure{25, deviceBenchmarks}, 3},

	"A100-PCIE-40GB": {80, 108, figure{19.5, lightning}, figure{156, lightning}, figure{312, lightning}, figure{1555, mlEngineering}, figure{224, gpuFryer}, 4},
	"A100 80GB PCIe": {80, 108, figure{19.5, lightning}, figure{156, lightning}, figure{312, lightning}, figure{1935, mlEngineering}, figure{256, bestShapes}, 4},
	"A100-SXM4-40GB": {80, 108, figure{19.5, lightning}, figure{156, lightning}, figure{312, lightning}, figure{1555, mlEngineering}, figure{}, 4},
	"A100-SXM4-80GB": {80, 108, figure{19.5, lightning}, figure{156, lightning}, figure{312, lightning}, figure{2039, mlEngineering}, figure{270, gpuFryer}, 4},

	// Lightning lists the figures of the A10's datasheet under the A10G's name.
	"A10":              {86, 72, figure{31.2, lightning}, figure{62.5, lightning}, figure{125, lightning}, figure{600, techPowerUp}, figure{56, deviceBenchmarks}, 4},
	"A10G":             {86, 80, figure{35, derived}, figure{35, derived}, figure{70, derived}, figure{600, techPowerUp}, figure{70, bestShapes}, 4},
	"RTX A6000":        {86, 84, figure{38.7, lightning}, figure{77.4, lightning}, figure{155, derived}, figure{768, techPowerUp}, figure{131, bestShapes}, 4},
	"GeForce RTX 3090": {86, 82, figure{35.6, lightning}, figure{35.6, lightning}, figure{71, nanochat}, figure{936, techPowerUp}, figure{78, bestShapes}, 4},

	"L4":                      {89, 58, figure{30.3, lightning}, figure{60, lightning}, figure{121, lightning}, figure{300, techPowerUp}, figure{66, deviceBenchmarks}, 4},
	"L40S":                    {89, 142, figure{91.6, mlEngineering}, figure{183, mlEngineering}, figure{362, mlEngineering}, figure{864, techPowerUp}, figure{252, bestShapes}, 4},
	"RTX 6000 Ada Generation": {89, 142, figure{91.1, techPowerUp}, figure{182, derived}, figure{364, derived}, figure{960, techPowerUp}, figure{279, bestShapes}, 4},
	"GeForce RTX 4090":        {89, 128, figure{82.6, lightning}, figure{82.6, llmC}, figure{165, llmC}, figure{1010, techPowerUp}, figure{168, deviceBenchmarks}, 4},

	"H100 PCIe":      {90, 114, figure{51.2, lightning}, figure{378, llmC}, figure{756, llmC}, figure{2000, mlEngineering}, figure{449, deviceBenchmarks}, 5},
	"H100 NVL":       {90, 132, figure{60.3, techPowerUp}, figure{418, derived}, figure{835, nanochat}, figure{3900, mlEngineering}, figure{489, bestShapes}, 5},
	"H100 80GB HBM3": {90, 132, figure{66.9, lightning}, figure{495, mlEngineering}, figure{989, mlEngineering}, figure{3350, mlEngineering}, figure{730, gpuFryer}, 5},
	"H200":           {90, 132, figure{66.9, lightning}, figure{495, mlEngineering}, figure{989, mlEngineering}, figure{4800, mlEngineering}, figure{795, mlEngineering}, 5},

	"B200":                {100, 148, figure{74.5, techPowerUp}, figure{1125, mlEngineering}, figure{2250, mlEngineering}, figure{8000, mlEngineering}, figure{1745, mlEngineering}, 5},
	"GeForce RTX 5070 Ti": {120, 70, figure{43.9, techPowerUp}, figure{43.9, derived}, figure{87.9, derived}, figure{896, techPowerUp}, figure{98, deviceBenchmarks}, 5},
	"GeForce RTX 5090":    {120, 170, figure{105, techPowerUp}, figure{105, derived}, figure{210, nanochat}, figure{1792, techPowerUp}, figure{224, mainHorse}, 5},
}

// An architecture is the FLOPs that one multiprocessor does in a clock cycle. They follow from the models above.
type architecture struct {
	fp32, tf32, half float64
	// tensorClock is the share of the boost clock at which the tensor cores are rated.
	tensorClock float64
	// halvedOnGeForce marks those whose consumer cards accumulate in fp32 at half the rate.
	halvedOnGeForce bool
	// mmaShare is the part of the tensor cores' rate that mma.sync reaches, or 0 if that is not known.
	mmaShare float64
}

// architectures goes by compute capability.
var architectures = map[int]architecture{
	52:  {fp32: 256},
	60:  {fp32: 128},
	61:  {fp32: 256},
	70:  {128, 0, 1024, 1, false, 0},
	75:  {128, 0, 1024, 1, true, 1},
	80:  {128, 1024, 2048, 1, false, 1},
	86:  {256, 512, 1024, 1, true, 1},
	89:  {256, 512, 1024, 1, true, 1},
	90:  {256, 2048, 4096, 1830.0 / 1980, false, 0.6}, // as on the H100 SXM
	100: {256, 4096, 8192, 1856.0 / 1965, false, 0},   // as on the B200
	120: {256, 512, 1024, 1, true, 1},
}
