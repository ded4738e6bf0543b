// snowflake_to_token() and snowflake_from_token(). A token is one AES block, which holds the ID and
// 8 bytes of the kind's SHA-256. No message here shows an argument, since a key may have been
// passed in the wrong place.
#include "core/id/token.h"

#include <openssl/err.h>
#include <openssl/evp.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "pg/base/compat.h"
#include "pg/base/postgres_api.h"

extern "C" {
#include "port/pg_bswap.h"
#include "utils/arrayaccess.h"
}

namespace idgen::pg {
namespace {

constexpr std::size_t kShortKeyBytes = 16;
constexpr std::size_t kLongKeyBytes = 32;

struct Plaintext {
  std::uint64_t id;   // big-endian
  std::uint64_t tag;  // the digest's first bytes, as they lie in memory
};

enum class Direction : std::uint8_t { kDecrypt, kEncrypt };

// The last few things that this backend has prepared. Preparing costs many times what a token does.
template <typename Entry>
class Recent {
 public:
  template <typename Predicate>
  const Entry* find(Predicate matches) const {
    const auto found = std::ranges::find_if(entries_, matches);
    return found == entries_.end() ? nullptr : &*found;
  }
  Entry& oldest() { return entries_[next_++ % entries_.size()]; }

 private:
  std::array<Entry, 16> entries_{};
  std::size_t next_ = 0;
};

struct Kind {
  std::array<char, kMaxKindLength> name;
  std::size_t length;  // 0 while unused
  std::uint64_t tag;
};

using KeyWords = std::array<std::uint64_t, kLongKeyBytes / sizeof(std::uint64_t)>;

struct Cipher {
  KeyWords key;
  std::size_t key_bytes;  // 0 while unused
  EVP_CIPHER_CTX* context;
};

Recent<Kind> kinds;
std::array<Recent<Cipher>, 2> ciphers;  // by Direction

void check_openssl(bool succeeded) {
  if (!succeeded) {
    const char* reason = ERR_reason_error_string(ERR_get_error());
    ERR_clear_error();
    ereport(ERROR, errcode(ERRCODE_EXTERNAL_ROUTINE_EXCEPTION),
            errmsg("OpenSSL could not compute a token"),
            reason != nullptr ? errdetail("It reported: %s.", reason) : 0);
  }
}

std::string_view bytes_of(Datum datum) {
  auto* value = reinterpret_cast<varlena*>(DatumGetPointer(datum));
  if (VARATT_IS_COMPRESSED(value) || VARATT_IS_EXTERNAL(value)) {
    value = pg_detoast_datum_packed(value);
  }
  return {VARDATA_ANY(value), VARSIZE_ANY_EXHDR(value)};
}

std::uint64_t tag_of(std::string_view name) {
  const Kind* known = kinds.find([name](const Kind& kind) {
    return kind.length != 0 && std::string_view{kind.name.data(), kind.length} == name;
  });
  if (known != nullptr) {
    return known->tag;
  }
  if (!is_token_kind(name)) {
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("invalid token kind"),
            errdetail("A kind has 1 to %zu lower-case ASCII letters, digits or underscores, and "
                      "begins with a letter.",
                      kMaxKindLength));
  }
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  check_openssl(
      EVP_Digest(name.data(), name.size(), digest.data(), nullptr, EVP_sha256(), nullptr) == 1);
  Kind& kind = kinds.oldest();
  std::ranges::copy(name, kind.name.begin());
  kind.length = name.size();
  std::memcpy(&kind.tag, digest.data(), sizeof kind.tag);
  return kind.tag;
}

void check_key(std::string_view key) {
  if (key.size() != kShortKeyBytes && key.size() != kLongKeyBytes) {
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
            errmsg("token key must have 16 or 32 bytes"), errdetail("It has %zu.", key.size()),
            errhint("Decode a key that is written in hexadecimal or base 64 with decode()."));
  }
}

// The key has been checked.
EVP_CIPHER_CTX* context_for(std::string_view key, Direction direction) {
  KeyWords words{};
  const bool is_long = key.size() == kLongKeyBytes;
  if (is_long) {
    std::memcpy(words.data(), key.data(), kLongKeyBytes);
  } else {
    std::memcpy(words.data(), key.data(), kShortKeyBytes);
  }
  // Another role may have left its key here, so the time taken must not tell how much of it fits.
  Recent<Cipher>& recent = ciphers[static_cast<std::size_t>(direction)];
  const Cipher* known = recent.find([&](const Cipher& cipher) {
    return ((cipher.key_bytes ^ key.size()) | (cipher.key[0] ^ words[0]) |
            (cipher.key[1] ^ words[1]) | (cipher.key[2] ^ words[2]) | (cipher.key[3] ^ words[3])) ==
           0;
  });
  if (known != nullptr) {
    return known->context;
  }
  Cipher& cipher = recent.oldest();
  EVP_CIPHER_CTX_free(cipher.context);
  cipher = {.key = words, .key_bytes = 0, .context = EVP_CIPHER_CTX_new()};
  check_openssl(cipher.context != nullptr &&
                EVP_CipherInit_ex(cipher.context, is_long ? EVP_aes_256_ecb() : EVP_aes_128_ecb(),
                                  nullptr, reinterpret_cast<const unsigned char*>(key.data()),
                                  nullptr, static_cast<int>(direction)) == 1);
  cipher.key_bytes = key.size();
  return cipher.context;
}

// EVP_Cipher() neither buffers nor pads, so a whole block leaves no state in the context.
TokenBlock apply_aes(std::string_view key, Direction direction, const TokenBlock& input) {
  TokenBlock output{};
  check_openssl(EVP_Cipher(context_for(key, direction), output.data(), input.data(), input.size()) >
                0);
  return output;
}

}  // namespace

IDGEN_SQL_FUNCTION(snowflake_to_token) {
  const std::string_view kind = bytes_of(PG_GETARG_DATUM(1));
  const std::string_view key = bytes_of(PG_GETARG_DATUM(2));
  const Plaintext plain{.id = pg_hton64(PG_GETARG_INT64(0)), .tag = tag_of(kind)};
  check_key(key);
  const std::size_t length = token_length(kind);
  auto* token = static_cast<text*>(palloc(VARHDRSZ + length));
  SET_VARSIZE(token, VARHDRSZ + length);
  print_token(kind, apply_aes(key, Direction::kEncrypt, std::bit_cast<TokenBlock>(plain)),
              {VARDATA(token), length});
  PG_RETURN_TEXT_P(token);
}

// A bad kind or key is an error whatever the token, so that it cannot pass for a missing row. A
// null key is passed over, as the former key is before the first rotation.
IDGEN_SQL_FUNCTION(snowflake_from_token) {
  const std::string_view kind = bytes_of(PG_GETARG_DATUM(1));
  const std::uint64_t tag = tag_of(kind);
  const auto block = parse_token(kind, bytes_of(PG_GETARG_DATUM(0)));

  AnyArrayType* keys = PG_GETARG_ANY_ARRAY_P(2);
  const int count = ArrayGetNItems(AARR_NDIM(keys), AARR_DIMS(keys));
  ArrayReader reader(keys);
  std::optional<std::int64_t> id;
  for (int i = 0; i < count; ++i) {
    CHECK_FOR_INTERRUPTS();
    bool is_null = false;
    const Datum element = reader.next(&is_null);
    if (is_null) {
      continue;
    }
    const std::string_view key = bytes_of(element);
    check_key(key);
    if (block && !id) {
      const auto plain = std::bit_cast<Plaintext>(apply_aes(key, Direction::kDecrypt, *block));
      id = plain.tag == tag ? std::optional<std::int64_t>{pg_ntoh64(plain.id)} : std::nullopt;
    }
  }
  if (!id) {
    PG_RETURN_NULL();
  }
  PG_RETURN_INT64(*id);
}

}  // namespace idgen::pg
