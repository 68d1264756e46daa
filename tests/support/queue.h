/** @file
 *  Steps that the tests of the queue share. Each ends the case if the client does anything else. */
#ifndef TESTS_SUPPORT_QUEUE_H
#define TESTS_SUPPORT_QUEUE_H

#include "support/fleet.h"

#define HOLDER(...) start_until(FLEET_HOLDING, (fleet_client){__VA_ARGS__})
#define WAITER(...) start_until(FLEET_WAITING, (fleet_client){__VA_ARGS__})

fleet_client *start_until(enum fleet_state state, fleet_client wanted);
void require_holding(const fleet_client *client);

/** Runs a client that must be refused, with these words in the message. */
void require_refused(fleet_client wanted, nvt_status status, const char *words);

/** A client's work: encodes a few pictures, decodes them and compares. */
void encode_and_verify(nvt_encoder *encoder);

/** For a client's prepare: like any other program, it does not share our ledger. */
void act_as_stranger(void);

#endif
