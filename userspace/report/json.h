/* SPDX-License-Identifier: GPL-2.0 */
/* Building and printing JSON. */
#ifndef _PD_JSON_H
#define _PD_JSON_H

#include <jansson.h>
#include <stdio.h>

#include "report/report.h"

#define JSON_SCHEMA_VERSION 1

/* Takes @document, and adds the packets of @listing unless that is NULL. */
void json_print(FILE *out, json_t *document, const struct report *listing);

/* Takes @value, and prints it as one line. */
void json_print_line(FILE *out, json_t *value);

/* These take @value and return it. Like the rest, they exit without memory. */
json_t *json_put(json_t *object, const char *key, json_t *value);
json_t *json_push(json_t *array, json_t *value);

/* Return a new array or object that is already a member of its parent. */
json_t *json_put_array(json_t *object, const char *key);
json_t *json_put_object(json_t *object, const char *key);
json_t *json_push_object(json_t *array);

void json_put_u64(json_t *object, const char *key, u64 value);
/* null unless it is @known. */
void json_put_known(json_t *object, const char *key, bool known, u64 value);
void json_put_text(json_t *object, const char *key, const char *text);
void json_put_label(json_t *object, const char *key, u32 source);

/* Any bytes, as a valid string. */
json_t *json_text(const char *text);
/* "" becomes null. */
void json_put_optional(json_t *object, const char *key, const char *text);

/* As "rule". Returns it, for what only a report knows. */
json_t *json_put_rule(json_t *parent, const struct pd_rule *rule);

/* As "first_loss" and "last_loss". */
void json_put_when(json_t *object, const struct pd_period *when);

json_t *json_delays(const struct report_delays *delays);
json_t *json_packet(const struct report_packet *packet);

#endif
