import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import ts from 'typescript';
import typescript from 'typescript-eslint';

/** The compiler's own errors. The rules below need every type anyway, so `tsc` would do that work a second time. */
const typeCheck = {
  create: (context) => ({
    Program(node) {
      const { program, esTreeNodeToTSNodeMap } = context.sourceCode.parserServices;
      const found = program.getSemanticDiagnostics(esTreeNodeToTSNodeMap.get(node));
      // The parser turns on the reports of unused names, which have a rule of their own.
      for (const { start, messageText } of found.filter(({ reportsUnnecessary }) => !reportsUnnecessary))
        context.report({
          loc: context.sourceCode.getLocFromIndex(start ?? 0),
          message: ts.flattenDiagnosticMessageText(messageText, '\n'),
        });
    },
  }),
};

export default defineConfig(
  { ignores: ['**/dist', 'node_modules', '.harnesses'] },
  js.configs.recommended,
  typescript.configs.recommended,
  { rules: { '@typescript-eslint/no-unused-vars': ['error', { ignoreRestSiblings: true }] } },
  { files: ['**/*.js', '**/*.mjs'], rules: { 'no-undef': 'off' } },
  {
    files: ['test/**/*.ts'],
    rules: {
      'no-restricted-syntax': [
        'error',
        {
          selector:
            'MemberExpression[object.name=/^(test|it|describe)$/][property.name=/^(skip|skipIf|runIf|todo)$/]',
          message:
            'A skip needs a reason: use `needsRoot`, `needsLongRun`, or the `skip` of the test context.',
        },
      ],
    },
  },
  {
    files: ['src/**/*.{ts,tsx}'],
    extends: [typescript.configs.recommendedTypeChecked],
    languageOptions: {
      parserOptions: {
        project: ['tsconfig.json', 'src/web/page/tsconfig.json'],
        tsconfigRootDir: import.meta.dirname,
        jsDocParsingMode: 'type-info',
      },
    },
    plugins: { compiler: { rules: { 'type-check': typeCheck } } },
    rules: {
      'compiler/type-check': 'error',
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/switch-exhaustiveness-check': [
        'error',
        { considerDefaultExhaustiveForUnions: true },
      ],
    },
  },
);
