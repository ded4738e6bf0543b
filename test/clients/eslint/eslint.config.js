import js from '@eslint/js';
import typescript from '@typescript-eslint/parser';

export default [
  js.configs.recommended,
  {
    languageOptions: { globals: { console: 'readonly', process: 'readonly' } },
    rules: { eqeqeq: 'error', 'no-var': 'error', 'prefer-const': 'error' },
  },
  { files: ['**/*.ts'], languageOptions: { parser: typescript } },
];
