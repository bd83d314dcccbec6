; Primes by trial division, and a counter that keeps its own state.
(define (range low high)
  (if (>= low high) '() (cons low (range (+ low 1) high))))

(define (prime? n)
  (define (try d)
    (cond ((> (* d d) n) #t)
          ((= (remainder n d) 0) #f)
          (else (try (+ d 1)))))
  (try 2))

(print "primes:" (filter prime? (range 2 50)))

(define (make-counter)
  (let ((count 0))
    (lambda () (set! count (+ count 1)) count)))

(define next (make-counter))
(print "counted:" (next) (next) (next))
