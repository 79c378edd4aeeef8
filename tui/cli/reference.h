/* The reference texts that are made from the tables: rowtap --reference NAME prints one. */
#pragma once

#include "core/base/buffer.h"
#include "core/base/fault.h"

/* Fails with FAULT_USAGE, naming those that there are. */
bool reference_print(const char *name, struct fault *fault);

void reference_add_manual(struct buffer *out);
void reference_add_markdown(struct buffer *out);
void reference_add_bash(struct buffer *out);
void reference_add_zsh(struct buffer *out);
/* Adds `text` with `escape` before each character of `special`. */
void reference_add_escaped(struct buffer *out, const char *text, const char *special,
                           const char *escape);
