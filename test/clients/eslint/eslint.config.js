import js from '@eslint/js';
import typescript from '@typescript-eslint/parser';

export default [
  js.configs.recommended,
  {
    languageOptions: { globals: { console: 'readonly', process: 'readonly' } },
    rules: { eqeqeq: 'error', 'no-var': 'error', 'prefer-const': 'error' },
  },
  // TypeScript's compiler checks names, and knows those of types.
  { files: ['**/*.ts'], languageOptions: { parser: typescript }, rules: { 'no-undef': 'off', 'no-unused-vars': 'off' } },
];
