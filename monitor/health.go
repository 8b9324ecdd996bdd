package monitor

// Health holds what shows a fault of one GPU's link or memory. A reading that it does not give is nil.
type Health struct {
	// MIG says that the GPU is cut into instances.
	MIG bool `json:"mig"`

	// Link is the PCIe link as it is now, which an idle GPU slows. MaxLink is the most that the GPU and its host allow.
	Link    Link `json:"link"`
	MaxLink Link `json:"max_link"`
	// Replays counts the packets that the link has had to send again.
	Replays *int64 `json:"replays"`

	// The counts of ECC errors are since the driver was loaded.
	UncorrectedErrors   *int64 `json:"uncorrected_errors"`
	CorrectedErrors     *int64 `json:"corrected_errors"`
	CorrectedSRAMErrors *int64 `json:"corrected_sram_errors"`
	// RemappedRows counts the memory rows that had uncorrectable errors. Cards before Ampere retire pages instead.
	RemappedRows *int64 `json:"remapped_rows"`
	RetiredPages *int64 `json:"retired_pages"`
	// RepairPending says that a row or a page is in use until the GPU is reset, and RepairFailed that no spare row was left.
	RepairPending bool `json:"repair_pending"`
	RepairFailed  bool `json:"repair_failed"`

	// Xids lists the kinds of error that the driver has reported since the first call of Health.
	Xids []int `json:"xids"`
}

// Link is a PCIe link. A figure that is not known is 0.
type Link struct {
	Generation int `json:"generation"`
	Lanes      int `json:"lanes"`
}

// Health reads the health of every GPU, in the order of Sample.GPUs.
func (m *Monitor) Health() []Health {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return m.driver().health()
}
