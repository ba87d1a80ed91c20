/* What the runs are doing just now, which decides how the next one is best served. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* `counted` is the run's own, and starts as false. */
void load_count(bool *counted, bool wants_cpu);

void load_note_end(uint64_t cpu_ns);

/* Whether the runs that are counted leave a CPU free. */
bool load_has_spare_cpu(void);

/* Whether a run that came now would be in a series: see SERIES_GAP_NS. */
bool load_is_a_series(void);

/* Whether a convoy would be likely to stay together. */
bool load_is_of_brief_runs(void);
