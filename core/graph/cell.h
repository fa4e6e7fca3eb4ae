// The kinds of recurrent layer, apart from the ops so that settings can name them.
#pragma once

typedef enum { FRL_LSTM, FRL_GRU } frl_cell;
