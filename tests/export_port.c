/* A port written from docs/budget.md and the exported header alone, which checks itself against the test
 * vectors. It works inside one arena of exactly the planned size. It leaves out rates under 16 kHz, and its
 * transforms are plain sums. Given any argument, it denoises floats from standard input instead. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "munet_vectors.h"

#define AT(type, TENSOR) ((type *)(arena + MUNET_##TENSOR##_OFFSET))
#define EXPECT(values, name) expect(#name, values, munet_test_##name, sizeof munet_test_##name / MUNET_TEST_FRAMES)
#define RUN(LAYER, name) EXPECT(run_layer(&munet_layers[MUNET_LAYER_##LAYER]), name)
#define EACH(index, count) for (int index = 0; index < (count); index++)

static uint8_t *arena;
static int checked_frame = -1, checked_tensors;

static void expect(const char *name, const void *values, const void *frames, size_t bytes) {
    if (checked_frame < 0) return;
    checked_tensors++;
    if (memcmp(values, (const char *)frames + checked_frame * bytes, bytes)) {
        printf("%s differs in frame %d\n", name, checked_frame);
        exit(1);
    }
}

static int32_t clamp(int32_t value, int32_t low, int32_t high) { return value < low ? low : value > high ? high : value; }
static int32_t rounded(int32_t value, int bits) { return (value + (1 << (bits - 1))) >> bits; }
static int8_t narrow(int16_t state) { return rounded(state * 127, 15); }

static int32_t sigmoid(int32_t linear) {
    int32_t position = clamp(linear, -32768, 32767) + 32768;
    const int16_t *knot = munet_sigmoid + (position >> 7);
    return knot[0] + rounded((knot[1] - knot[0]) * (position & 127), 7);
}

static const void *run_layer(const munet_layer *layer) {
    uint8_t *source = arena + layer->source, *target = arena + layer->target;
    int depth = layer->taps * layer->inputs;
    if (layer->taps > 1) {
        memset(arena + layer->scratch, 0, (layer->source_rows + 2) * layer->inputs);
        memcpy(arena + layer->scratch + layer->inputs, source, layer->source_rows * layer->inputs);
        source = arena + layer->scratch;
    }
    EACH(row, layer->rows) EACH(output, layer->outputs) {
        const uint8_t *inputs = source + row * layer->stride * layer->inputs;
        int32_t sum = layer->bias[output];
        EACH(n, depth) sum += layer->weights[output * depth + n] * (layer->source_is_signed ? (int8_t)inputs[n] : inputs[n]);
        sum = clamp((sum * layer->multiplier[output]) >> layer->shift[output], layer->low, layer->high);
        if (layer->high > 255) ((int16_t *)target)[row * layer->outputs + output] = sum;
        else target[row * layer->outputs + output] = sum;
    }
    return target;
}

static void run_network(int16_t *state) {
    const int starts[] = {MUNET_SLICE_START_0, MUNET_SLICE_START_1, MUNET_SLICE_START_2, MUNET_SLICE_START_3};
    EACH(row, 43) EACH(column, 8) {
        int bin = column < 2 ? 43 * column + row : 6 * row + column - 2;
        AT(uint8_t, FOLDED)[8 * row + column] = bin < MUNET_BINS ? AT(uint8_t, FEATURES)[bin] : 0;
    }
    EXPECT(AT(uint8_t, FOLDED), folded);
    RUN(ENC_0, enc_0), RUN(ENC_1, enc_1), RUN(ENC_2, enc_2), RUN(ENC_3, enc_3);
    RUN(SQUEEZE, squeeze), RUN(GRU_INPUT, gru_input);
    EACH(n, 2 * MUNET_HIDDEN) AT(int8_t, NARROW_STATE)[n] = narrow(state[n]);
    EXPECT(AT(int8_t, NARROW_STATE), narrow_state);
    RUN(GRU_STATE, gru_state);
    EACH(band, 2) EACH(unit, MUNET_HIDDEN) {
        const int first = 3 * MUNET_HIDDEN * band + unit, H = MUNET_HIDDEN;
        const int16_t *x = AT(int16_t, GRU_INPUT) + first, *h = AT(int16_t, GRU_STATE) + first;
        int32_t fresh = 2 * sigmoid(2 * (x[2 * H] + rounded(sigmoid(x[0] + h[0]) * h[2 * H], 15))) - 32768;
        state[band * H + unit] = fresh + rounded(sigmoid(x[H] + h[H]) * (state[band * H + unit] - fresh), 15);
    }
    EXPECT(state, state);
    EACH(band, 4) EACH(n, MUNET_SLICE_SPAN) AT(int8_t, SLICES)[band * MUNET_SLICE_SPAN + n] = narrow(state[starts[band] + n]);
    EXPECT(AT(int8_t, SLICES), slices);
    RUN(PROJECT, project);
    EACH(n, 256) AT(int16_t, MASK)[n] = sigmoid(AT(int16_t, PROJECT)[n]);
    EXPECT(AT(int16_t, MASK), mask);
    EACH(n, 512) AT(int8_t, MASKED_PHASE)[8 * (n % 64) + n / 64] = rounded(AT(int16_t, MASK)[n % 256] * AT(int16_t, PHASE)[n], 23);
    EXPECT(AT(int8_t, MASKED_PHASE), masked_phase);
    RUN(REFINE_0, refine_0), RUN(REFINE_1, refine_1), RUN(HEAD, head);
    EACH(n, 512) AT(int16_t, CORRECTION)[n] = AT(int16_t, HEAD)[8 * (n % 64) + n / 64];
    EXPECT(AT(int16_t, CORRECTION), correction);
}

/* The real (part 0) or imaginary part of exp(-2 pi i k / window). */
static double twiddle(int k, int part) {
    k %= MUNET_WINDOW;
    return k < MUNET_WINDOW / 2 ? munet_twiddles[2 * k + part] : -munet_twiddles[2 * (k - MUNET_WINDOW / 2) + part];
}

#define POUR(from, to) pour(slot->from##_bins, slot->from##_mean, &slot->from##_weight, slot->to##_bins, &slot->to##_mean, &slot->to##_weight)
static void pour(const float *bins, float mean, float *weight, float *to_bins, float *to_mean, float *to_weight) {
    if (!*weight) return;
    float share = *weight / (*weight + *to_weight);
    EACH(k, MUNET_BINS) to_bins[k] += share * (bins[k] - to_bins[k]);
    *to_mean += share * (mean - *to_mean), *to_weight += *weight, *weight = 0;
}

static void extract_features(munet_channel *channel, munet_slot *slot) {
    float *spectrum = AT(float, SPECTRUM), *compressed = AT(float, FEATURES_SCRATCH), mean = 0;
    EACH(k, MUNET_BINS) {
        float size = sqrtf(spectrum[2 * k] * spectrum[2 * k] + spectrum[2 * k + 1] * spectrum[2 * k + 1] + 1e-24f);
        if (k < 256) EACH(part, 2) AT(int16_t, PHASE)[256 * part + k] = 32512 * spectrum[2 * k + part] / size;
        mean += (compressed[k] = powf(size, 0.3f)) / MUNET_BINS;
    }
    const float decay = expf(-MUNET_WINDOW / 6.0f / MUNET_SAMPLE_RATE);
    if (mean > 3.5f * slot->level_mean) {
        if (!slot->earlier_weight || slot->level_weight >= 8) slot->earlier_weight = 0, POUR(level, earlier);
        slot->level_weight = channel->pause_seconds = 0;
        memset(slot->state, 0, sizeof slot->state);
    } else if (mean < 1.5f * slot->earlier_mean) POUR(earlier, level);
    slot->silent_turns = 0;
    slot->earlier_weight = slot->level_weight < 100 ? slot->earlier_weight * decay : 0;
    slot->level_weight = slot->level_weight * decay + 1;
    slot->level_mean += (mean - slot->level_mean) / slot->level_weight;
    EACH(k, MUNET_BINS) {
        slot->level_bins[k] += (compressed[k] - slot->level_bins[k]) / slot->level_weight;
        AT(uint8_t, FEATURES)[k] = fminf(127.5f * compressed[k] / (slot->level_bins[k] + slot->level_mean) + 0.5f, 255);
    }
}

static void follow_pause(const munet_channel *channel, munet_slot *slot) {
    if (channel->pause_seconds >= 3) {
        if (!slot->held_turns) memcpy(slot->held_state, slot->state, sizeof slot->state);
        else if (slot->held_turns % 32 == 0) memcpy(slot->state, slot->held_state, sizeof slot->state);
        slot->held_turns++;
    } else if (slot->held_turns) {
        EACH(n, 2 * MUNET_HIDDEN) slot->state[n] >>= 1;
        slot->level_weight = fminf(slot->level_weight, 25), slot->held_turns = 0;
    }
}

static void apply_gain(void) {
    float *spectrum = AT(float, SPECTRUM), *gain = AT(float, GAIN), upper = 0;
    EACH(k, MUNET_BINS) {
        int bin = k < 256 ? k : 255;
        float re = 1 + AT(int16_t, CORRECTION)[bin] / 2048.0f, im = AT(int16_t, CORRECTION)[256 + bin] / 2048.0f;
        float size = sqrtf(re * re + im * im + 1e-8f);
        float magnitude = powf(fminf(fmaxf(AT(int16_t, MASK)[bin] / 32768.0f * size, 1e-4f), 1.1f), 1 / 0.3f);
        gain[2 * k] = magnitude * re / size, gain[2 * k + 1] = magnitude * im / size;
        if (k >= 192 && k < 250) upper += magnitude / 58;
    }
    EACH(k, MUNET_WINDOW / 2 + 1) {
        float re = k < MUNET_BINS ? gain[2 * k] : fminf(upper, 1), im = k < MUNET_BINS ? gain[2 * k + 1] : 0;
        float *bin = spectrum + 2 * k, real = bin[0] * re - bin[1] * im;
        bin[1] = bin[0] * im + bin[1] * re, bin[0] = real;
    }
}

static void run_frame(munet_channel *channel, const float *in, float *out) {
    const int held = MUNET_WINDOW - MUNET_HOP;
    munet_slot *slot = &channel->slots[channel->next_slot];
    channel->next_slot = (channel->next_slot + 1) % MUNET_STATE_SLOTS;
    EACH(n, MUNET_WINDOW) AT(float, WINDOWED)[n] = (n < held ? channel->history[n] : in[n - held]) * munet_analysis_window[n];
    int is_silent = 1;
    EACH(n, MUNET_WINDOW) is_silent &= AT(float, WINDOWED)[n] == 0;
    EACH(k, MUNET_WINDOW / 2 + 1) EACH(part, 2) {
        double sum = 0;
        EACH(n, MUNET_WINDOW) sum += AT(float, WINDOWED)[n] * twiddle(k * n, part);
        AT(float, SPECTRUM)[2 * k + part] = sum;
    }
    if (!is_silent) extract_features(channel, slot), follow_pause(channel, slot), run_network(slot->state), apply_gain();
    else if (++slot->silent_turns == 188) slot->level_weight = slot->level_mean = slot->earlier_weight = 0;
    for (int n = held - MUNET_HOP; n < MUNET_WINDOW; n++) {
        double sum = 0;
        EACH(k, MUNET_WINDOW / 2 + 1) EACH(part, 2)
            sum += (k % (MUNET_WINDOW / 2) ? 2 : 1) * AT(float, SPECTRUM)[2 * k + part] * twiddle(k * n, part);
        AT(float, ENHANCED)[n] = sum / MUNET_WINDOW * munet_synthesis_window[n - (held - MUNET_HOP)];
    }
    const float dry_share = powf(10, -30.0f / 20);
    float kept = 0, removed = 0;
    EACH(n, MUNET_HOP) {
        float wet = channel->overlap[n] + AT(float, ENHANCED)[held - MUNET_HOP + n];
        float dry = channel->history[held - MUNET_HOP + n];
        out[n] = dry_share * dry + (1 - dry_share) * wet;
        kept += wet * wet, removed += (dry - wet) * (dry - wet);
        channel->overlap[n] = AT(float, ENHANCED)[held + n];
    }
    if (!is_silent) channel->pause_seconds = kept > removed / 10 ? 0 : channel->pause_seconds + (float)MUNET_HOP / MUNET_SAMPLE_RATE;
    memmove(channel->history, channel->history + MUNET_HOP, (held - MUNET_HOP) * sizeof(float));
    memcpy(channel->history + held - MUNET_HOP, in, MUNET_HOP * sizeof(float));
}

int main(int count, char **arguments) {
    static munet_channel channel;
    static int16_t state[2 * MUNET_HIDDEN];
    static uint8_t guarded[MUNET_ARENA_BYTES + 64] MUNET_ALIGNED;
    memset(arena = guarded, 0xA5, sizeof guarded);
    if (count > 1 && arguments[1]) {
        float in[MUNET_HOP], out[MUNET_HOP];
        while (fread(in, sizeof in, 1, stdin)) run_frame(&channel, in, out), fwrite(out, sizeof out, 1, stdout);
        return 0;
    }
    for (checked_frame = 0; checked_frame < MUNET_TEST_FRAMES; checked_frame++) {
        memcpy(AT(uint8_t, FEATURES), munet_test_features + checked_frame * MUNET_BINS, MUNET_BINS);
        memcpy(AT(int16_t, PHASE), munet_test_phase + checked_frame * 512, 512 * sizeof(int16_t));
        run_network(state);
    }
    checked_frame = -1;
    double signal = 0, error = 1e-30;
    for (int start = 0; start < MUNET_TEST_SAMPLES; start += MUNET_HOP) {
        float out[MUNET_HOP];
        run_frame(&channel, munet_test_audio_in + start, out);
        EACH(n, MUNET_HOP) signal += pow(out[n], 2), error += pow(out[n] - munet_test_audio_out[start + n], 2);
    }
    EACH(n, 64) if (guarded[MUNET_ARENA_BYTES + n] != 0xA5) return puts("wrote past the arena"), 1;
    printf("%d %d %.1f\n", checked_tensors, (int)sizeof channel, 10 * log10(signal / error));
    return 0;
}
