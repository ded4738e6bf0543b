// What the parts of the analysis share. See README.md.
#pragma once

#include "pg/base/nodes.h"
#include "pg/base/subtransaction.h"

namespace idgen::pg::adopt {

// Where a value comes from.
struct Flow {
  // Indexes into Analysis::columns, or kAnyId. The value is one of their IDs, or near enough.
  Bitmapset* ids = nullptr;
  // Else what has confined it to 32 bits, in words, if anything that a key may pass through has.
  const char* narrowed_by = nullptr;
  bool is_column = false;  // that is a table's column

  void add(const Flow& other);
};

// The result of a user's function, which may be an ID of any column.
inline constexpr int kAnyId = 0;

// A variable, a field of a record, or a column of a table that a function creates.
struct Value {
  const char* name;
  Oid type;
  Flow flow{};
  bool widens = false;          // its type follows that of a column
  const char* label = nullptr;  // for messages; null if its type adapts to what it is given
  List* fields = NIL;           // of Value
};

struct Column {
  Oid table;
  AttrNumber number;
};

struct Analysis {
  HTAB* known;          // the flows of columns, both given and worked out
  List* columns;        // of Column; the first stands for kAnyId
  const char* subject;  // the object being read, and its line if it has one
  int line;
  List* values;           // of Value: the parameter numbered n is the nth
  List* tables;           // of Value: the temporary and transition tables of the function
  Bitmapset* touched;     // the IDs that the object has used
  Bitmapset* inserted;    // the keys of the tables that it has inserted into
  FunctionCallInfo call;  // which collects the findings
};

// What a tree's column references refer to.
struct Scope {
  const Scope* outer = nullptr;
  List* range_table = NIL;
  List* common_tables = NIL;
  Oid table = InvalidOid;            // for an expression without a query
  const SubLink* sublink = nullptr;  // whose test is being read
};

// flow.cpp

// smallint, integer, and domains and arrays of them.
[[nodiscard]] bool is_narrow(Oid type);
// Also the floating-point types.
[[nodiscard]] bool loses_ids(Oid type);
[[nodiscard]] Oid widened(Oid type);
[[nodiscard]] const char* column_name(const Column& column);
[[nodiscard]] bool is_users_function(Oid function);

void add_column(Analysis& analysis, const Column& column, bool holds_ids);
// The column is a key with this sequence. Column 0 of the sequence, and of the table, then stands
// for it.
void add_sequence(Analysis& analysis, const Column& key, Oid sequence);
// Whether the caller has asked to leave the column alone.
[[nodiscard]] bool is_left(Analysis& analysis, const Column& column);
[[nodiscard]] Flow flow_of(Analysis& analysis, const Column& column);
[[nodiscard]] Flow flow_of(Analysis& analysis, Node* expression, const Scope& scope);
[[nodiscard]] Scope scope_of(const Query* query, const Scope* outer);

// Both are lists of Value.
[[nodiscard]] List* fields_of(Analysis& analysis, Oid table);
[[nodiscard]] List* outputs_of(Analysis& analysis, const Query* query);

// checks.cpp

// One finding for each of the IDs: the subject, `before`, the column, `after`.
void report(Analysis& analysis, const Bitmapset* ids, const char* before, const char* after);
void report_unchecked(Analysis& analysis, const char* reason);
void check_tree(Analysis& analysis, Node* node, const Scope& scope);
void check_store(Analysis& analysis, const Flow& flow, const Column& target);
void check_same_type(Analysis& analysis, const Value& returned, const Value& declared);
// Also lets the target take the value over.
void check_assignment(Analysis& analysis, const Value& source, Value& target);

// statement.cpp

// Finds the variable that a name of one or two parts begins with, and says how many parts name it.
struct Names {
  Value* (*find)(void* context, const char* first, const char* second, int* used);
  void* context;
  bool prefers_variables;
};

struct Outcome {
  List* outputs = NIL;  // of Value
  const char* failure = nullptr;
};

[[nodiscard]] Outcome check_statement(Analysis& analysis, const Node* statement,
                                      const Names& names);
[[nodiscard]] Value* new_value(const Value& value);
[[nodiscard]] Value* find_value(const List* values, const char* name);

// routine.cpp

struct TriggerUse {
  Oid table;
  const char* old_rows;
  const char* new_rows;
};

void check_routine(Analysis& analysis, Oid function, const TriggerUse& trigger, Node* parsed_body);

}  // namespace idgen::pg::adopt
