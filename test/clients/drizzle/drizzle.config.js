// The PG* environment variables fill in the URL.
export default {
  dialect: 'postgresql',
  schema: './schema.js',
  dbCredentials: { url: 'postgresql://' },
};
